"""A soft-sensor service: live estimates from plant data and a few lab assays."""
