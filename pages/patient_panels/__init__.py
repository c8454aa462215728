"""The panels of the Patient and Bedside screens."""
