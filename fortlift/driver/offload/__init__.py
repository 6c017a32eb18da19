"""Takes the loop nests of one source down to a device."""
