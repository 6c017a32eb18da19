"""Coral's generated code against plain C, in modelled cycles: `python -m benchmarks.coral`."""
