"""Reference designs written directly against the AIE API, for 16 cores and double-buffered.

They are this project's, not AMD's. Their sizes are fixed, and they do not repair Inf, NaN or tiny operands. They
have the care that the vendor's compiler rewards: `__restrict` parameters, stepped pointers, promised trip counts, each
operand cut into pieces once, and several vectors in flight where a loop is too long to pipeline.
"""
