"""Remedies that both devices' remarks give. Each says when following it keeps the program's meaning."""

# Split, a loop runs all its first statements before any of the others.
SPLIT_THE_LOOP = (
    "split the loop, if no iteration touches what another writes, and pass values between its parts in arrays"
)
SPLIT_THE_INNER_LOOP = "split that loop, if neither part touches what the other writes"
WORK_IT_OUT_BEFORE = "work that out before the loop, if the loop changes none of its operands"
