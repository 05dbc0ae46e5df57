"""A process log and a lab sheet, joined into a row for each assay."""
