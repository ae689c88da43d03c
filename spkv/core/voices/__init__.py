"""Telling voices apart without labels: within one recording, and among many."""
