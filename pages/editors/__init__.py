"""The Data screen's editors of a recipe."""
