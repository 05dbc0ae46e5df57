"""A version's evidence as one printable HTML file."""
