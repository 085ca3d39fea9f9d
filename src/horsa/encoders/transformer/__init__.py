"""Hugging Face text models. These modules import PyTorch."""
