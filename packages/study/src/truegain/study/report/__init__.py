"""A study's findings as words, JSON, tables and a page."""
