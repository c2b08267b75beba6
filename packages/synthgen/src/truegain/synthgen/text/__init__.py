"""Facts about text that several folders need."""
