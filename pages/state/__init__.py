"""Which study a tab has open, who may use it, and what is kept between clicks."""
