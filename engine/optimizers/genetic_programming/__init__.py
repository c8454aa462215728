"""Genetic programming of arithmetic formulas, held as flat arrays and evolved in compiled code."""
