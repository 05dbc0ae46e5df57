"""What the routes share: access, limits, bodies and problems."""
