"""Hugging Face text models."""
