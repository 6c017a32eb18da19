"""From a StableHLO module to a model: one graph for each operation, which the optimiser then fuses."""
