"""The host side of a program: Fortran rewriting, and the C++ runtime that the rewritten text calls."""
