"""Which columns of a table are the text, the labels, the coders and the other fields."""
