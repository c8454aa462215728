"""Files to take away: the pack, workbooks and summaries."""
