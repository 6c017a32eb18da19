"""fortlift compiles Fortran with OpenMP `target` loops for NPUs."""

__version__ = "0.1.0"
__all__ = ["__version__"]
