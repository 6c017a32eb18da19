"""The C++ that back ends share: a nest's variables, extents, subscripts and guards for the host, and names."""
