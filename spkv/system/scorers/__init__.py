"""The ways to compare models with tests."""
