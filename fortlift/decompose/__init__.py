"""Graph and device to plan: stages, tiles, replication and buffering. `search.py` puts them together."""
