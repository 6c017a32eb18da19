"""How closely a device must follow the CPU's rounding."""

from enum import Enum, auto


class Rounding(Enum):
    """What the compiler's flags promise for a whole loop."""

    FAST = "-ffast-math"
    DEFAULT = "default"
    STRICT = "-ffp-contract=off"


class Care(Enum):
    """What one sum or product needs."""

    PLAIN = auto()  # a sum may err by an ulp of its larger operand, and a product may fuse with it
    CLOSE = auto()  # a sum errs by an ulp or two of its result, and is zero only if its operands cancel wholly
    EXACT = auto()  # IEEE's bits
