"""Setting scores against a key, for evaluation and calibration."""
