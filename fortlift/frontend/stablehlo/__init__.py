"""StableHLO text as functions of typed instructions."""
