"""Variable selectors that are no published method."""
