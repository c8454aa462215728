"""Looking at a cohort before any model: Table 1, gaps, duplicates, slips and sample size."""
