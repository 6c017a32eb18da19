"""What there is to say of the AIE array's plans."""
