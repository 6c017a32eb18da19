"""Says where a run's time went, from its report, and what would help."""
