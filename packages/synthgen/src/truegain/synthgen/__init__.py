"""Generate labelled sentences for the rare classes of a corpus."""
