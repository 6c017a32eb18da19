"""`fortlift compare`: a design that the user wrote, beside the compiled loops, on the same data."""
