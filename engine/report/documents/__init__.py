"""Files to take away: the pack, the manuscript, the calculator, workbooks and summaries."""
