"""Classifiers that the papers compare their methods with."""
