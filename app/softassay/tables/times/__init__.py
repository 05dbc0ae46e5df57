"""Written times to UTC."""
