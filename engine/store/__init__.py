"""What a study keeps on disk: files, history, runs with their jobs and results, and migrations."""
