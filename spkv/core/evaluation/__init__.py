"""Error rates, costs and calibration."""
