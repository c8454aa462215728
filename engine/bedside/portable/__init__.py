"""A model apart from its study: the model file, and writing, scoring, re-checking and printing one."""
