"""What to do with an estimate: what a change would bring, and which assay to buy next."""
