"""A validated model in use: its form, risks, ranges and re-checks."""
