"""What a tag's values mean, from one cell to a window of readings."""
