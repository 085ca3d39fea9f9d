"""Designed experiments: does a model show the effect that readers show at a critical word?"""
