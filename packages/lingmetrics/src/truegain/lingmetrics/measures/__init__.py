"""The measures, on whole files and on matched samples. A new one is an entry in `catalogue`."""
