"""Vectors and RDMs that were made elsewhere."""
