"""The steps that take a loop from its graphs to the files of a device."""
