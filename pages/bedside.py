"""Frozen models that others have shared."""
