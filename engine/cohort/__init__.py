"""From tables to one row for each prediction: joins, lab windows, filters, outcome and leak guard."""
