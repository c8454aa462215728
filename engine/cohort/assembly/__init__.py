"""Putting tables together: corrections, cleaning, joins, lab windows, scores and new variables."""
