"""New patients and later exports, taken through an existing cohort's recipe."""
