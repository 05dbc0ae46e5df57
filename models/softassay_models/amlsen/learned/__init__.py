"""The default preset, whose kernels are learned from the assays."""
