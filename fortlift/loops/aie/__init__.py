"""The loops of a kernel for the AIE array."""
