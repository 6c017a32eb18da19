"""What became of each loop and why, for a terminal, as JSON and as a page."""
