"""Adapting."""
