"""Passes from statements to statements. Each back end lists those that it wants, in this order.

`register_block` and `chunk` change the loops. `hoist` and `unswitch` take work out of them. `contract`,
`in_order_of_use`, `interleave`, `store_late` and `step_pointers` arrange what is left, and `inline` makes it fit to
read.
"""
