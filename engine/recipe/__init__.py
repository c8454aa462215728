"""The typed description of a study."""
