"""A strict simulator of the AIE array, which runs the emitted design, kernels and host code unchanged."""
