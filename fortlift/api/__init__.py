"""The Python API: `fortlift.compile`, and what it returns. docs/python.md is its manual."""
