"""The tensor graph: its operations, builder, verifier, evaluator and MLIR export."""
