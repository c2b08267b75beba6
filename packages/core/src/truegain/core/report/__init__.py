"""Tables, figures and pages. Figures and HTML need the `report` extra."""
