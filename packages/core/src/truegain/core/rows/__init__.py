"""Rows held in columns, and how rows belong together or descend from one another."""
