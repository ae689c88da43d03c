"""Subspace models of supervectors: JFA and total variability."""
