"""Which operations the core does itself, and which call the maths library."""

from fortlift.ops import COMPARISONS, Op

INSTRUCTIONS = COMPARISONS | {Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.NEG, Op.ABS, Op.MIN, Op.MAX, Op.COPYSIGN, Op.SQRT}
INSTRUCTIONS |= {Op.AND, Op.OR, Op.XOR, Op.NOT, Op.SHL, Op.SHR, Op.SAR, Op.SELECT, Op.CONVERT, Op.BITCAST}
FUNCTIONS = frozenset(op for op in Op if op.arity) - INSTRUCTIONS

# These keep at most four values at once, so they suit LMUL 8. The others spill there.
FASTEST_AT_LMUL_8 = frozenset({Op.EXP, Op.TANH, Op.LOG, Op.ERF, Op.FLOOR, Op.CEIL, Op.TRUNC, Op.ROUND})
