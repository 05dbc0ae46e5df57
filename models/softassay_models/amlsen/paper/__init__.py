"""The published grid of Gaussian kernels, and its solver."""
