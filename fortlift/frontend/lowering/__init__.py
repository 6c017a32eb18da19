"""Turning Fortran statements into a typed nest. `fortlift.frontend.lowering.build` is the way in."""
