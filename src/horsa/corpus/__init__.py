"""Sentences, words and readers' measures."""
