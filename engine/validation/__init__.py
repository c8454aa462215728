"""Splits, nested fits, and every figure derived from held-out predictions."""
