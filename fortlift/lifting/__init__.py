"""Loop nests to tensor graphs, with the proofs that make it right. `lift.py` calls the steps in order."""
