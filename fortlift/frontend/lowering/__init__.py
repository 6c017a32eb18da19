"""Turning Fortran statements into a typed nest. `fortlift.frontend.build` is the way in."""
