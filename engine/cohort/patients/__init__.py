"""Which rows are about the same patient."""
