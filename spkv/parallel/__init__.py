"""Mapping a task over fixed chunks, on this machine or on a cluster."""
