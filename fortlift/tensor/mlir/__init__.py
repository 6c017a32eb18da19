"""Prints programs of tensor graphs as MLIR, in the tosa, tensor, linalg, arith, math and scf dialects."""

from fortlift.tensor.mlir.module import export

__all__ = ["export"]
