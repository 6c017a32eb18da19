"""`fortlift compare`: a design that the user wrote, beside the compiled loops."""

from fortlift.commands.compare.command import OWN_OPTIONS, main

__all__ = ["OWN_OPTIONS", "main"]
