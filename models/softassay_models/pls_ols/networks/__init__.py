"""The three networks of the PLS-OLS ensemble: BP, Elman and RBF."""
