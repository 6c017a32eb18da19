"""The former place of `fortlift.ops.Number`."""

from fortlift.ops import Number

__all__ = ["Number"]
