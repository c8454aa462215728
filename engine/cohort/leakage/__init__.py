"""The leak guard: which columns may not have been known in time."""
