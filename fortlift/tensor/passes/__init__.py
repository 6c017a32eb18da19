"""The optimiser, which both targets share."""
