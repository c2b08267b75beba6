"""What a study trains on and where it keeps it: the folder, the split corpus, the sources of rows."""
