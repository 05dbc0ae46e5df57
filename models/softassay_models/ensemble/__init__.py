"""The candidate ensembles of any method, and the λ table that picks one."""
