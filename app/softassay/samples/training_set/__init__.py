"""A table, made into the rows that a sensor learns from."""
