"""A model's answers in a user's file: the columns that are added, and the formats that are written."""
