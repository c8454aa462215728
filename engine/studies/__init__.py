"""Studies on disk, their runs, and the workers that carry them out."""
