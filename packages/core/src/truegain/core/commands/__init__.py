"""What the tools' command lines share, and what the `corpus` commands print."""
