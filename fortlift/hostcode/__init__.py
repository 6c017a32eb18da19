"""What every back end writes for the host: a nest's variables, extents, subscripts and guards, as C++."""
