"""Fortran text as lines, statements, scopes and modules."""
