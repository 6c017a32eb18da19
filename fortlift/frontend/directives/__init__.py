"""OpenMP directives, the regions that they mark, and data sharing."""
