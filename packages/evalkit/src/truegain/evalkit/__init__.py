"""Score predictions and tell the apparent gain from the true one."""
