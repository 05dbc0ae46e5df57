"""Where a file has its names, its data and its tags."""
