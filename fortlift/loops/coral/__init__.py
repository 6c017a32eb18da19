"""From a plan for Coral to procedures."""
