"""The scoring driver, and what the `score-*` stages share."""
