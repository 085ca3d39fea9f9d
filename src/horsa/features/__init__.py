"""Sentences to one number each."""
