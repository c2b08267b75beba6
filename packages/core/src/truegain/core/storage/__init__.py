"""Writing files safely, and knowing them again."""
