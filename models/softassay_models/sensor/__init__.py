"""A whole sensor: fitting it, answering with it and scoring it."""
