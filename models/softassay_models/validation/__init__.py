"""How a sensor does on rows that it has not seen, and the intervals that follow from that."""
