"""Scoring trials and normalising the scores."""
