"""Panels of the screens that show a run's results."""
