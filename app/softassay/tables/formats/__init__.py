"""A file of any format, opened as rows of text."""
