"""What is particular to the AIE in a plan: packets, pipelines of cores, and the wiring of a design."""
