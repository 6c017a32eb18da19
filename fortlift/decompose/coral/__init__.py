"""Plans for Coral. A graph is bound to memory by `fixed` or `packed`, and `search` then chooses its lanes and tiles."""
