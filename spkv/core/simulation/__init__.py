"""Simulated sounds and channels at 8 kHz. `docs/channels.md` describes each model."""
