"""The dashboard's screens, one to a file."""
