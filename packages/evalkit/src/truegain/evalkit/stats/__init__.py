"""Scores, intervals and tests. They take arrays, and know no file and no row."""
