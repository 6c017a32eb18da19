"""Reference designs written directly against the AIE API, for 16 cores and double-buffered.

They are this project's, not AMD's. Their sizes are fixed, and they do not repair Inf, NaN or tiny operands.
"""
