"""From prediction files to arrays: which rows count, their gold labels, and the answers on them."""
