"""Table to training set, and the window calculation that training and serving share."""
