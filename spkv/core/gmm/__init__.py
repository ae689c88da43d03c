"""Diagonal Gaussian mixtures: alignment, training, statistics and likelihood ratios."""
