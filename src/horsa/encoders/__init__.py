"""Sentences to vectors per layer."""
