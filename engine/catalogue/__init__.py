"""Methods and their components, by name."""
