"""One patient's risk, and why."""
