"""The Studies screen's dialogs."""
