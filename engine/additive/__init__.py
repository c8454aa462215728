"""Models that can be written down: the additive form, its scorer, and the file in which it travels."""
