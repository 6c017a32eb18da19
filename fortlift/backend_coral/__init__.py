"""The Coral NPU back end: C with RVV intrinsics, and the ELF built from it."""
