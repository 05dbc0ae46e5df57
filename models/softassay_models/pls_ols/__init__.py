"""The PLS-OLS ensemble (Jia et al. 2014): PLS scores, three networks, and OLS weights."""
