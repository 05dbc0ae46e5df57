"""An estimate for every row of a file. Nothing is stored."""
