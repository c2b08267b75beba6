"""Results, and how they are shown: as sentences, JSON, tables, figures and a page."""
