"""Widgets and state that the screens share."""
