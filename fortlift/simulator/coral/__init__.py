"""An instruction-set simulator for the Coral NPU, with a cycle model."""
