"""hlaie: what runs where and what flows between. `lower.py` calls the passes in order."""
