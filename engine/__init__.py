"""Graftwise's engine: from a patient export to validated models and explained risks."""
