"""The five papers' methods."""
