"""Results as tables and figures, in the terminal and in files."""
