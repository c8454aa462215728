"""Putting tables together: cleaning, joins, lab windows and derived scores."""
