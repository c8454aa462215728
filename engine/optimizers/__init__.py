"""Searches that minimise a cost. They know nothing of patients, and all report progress alike."""
