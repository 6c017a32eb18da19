"""The AIE back end: the design, the kernels and the host code. `emit.py` gathers them."""
