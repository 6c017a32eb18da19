"""The former place of `fortlift.ops`."""

from fortlift.ops import BY_LABEL, COMPARISONS, READS, Op, identity

__all__ = ["BY_LABEL", "COMPARISONS", "READS", "Op", "identity"]
