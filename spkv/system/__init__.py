"""The parts of a speaker-verification system, from the front end to the calibration."""
