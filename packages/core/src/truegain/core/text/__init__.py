"""What is known of texts alone: keys, words, spelling, language and similarity. It knows no row."""
