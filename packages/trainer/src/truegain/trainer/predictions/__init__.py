"""A classifier's answers as the fields of a row."""
