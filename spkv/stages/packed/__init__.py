"""Packed systems: planning what `pack` stores, and replaying it for `verify`."""
