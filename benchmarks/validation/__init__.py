"""Compares the simulator's timing model with published measurements of hardware."""
