"""Nearest neighbours: the compiled vote, and the classifier and subset score built on it."""
