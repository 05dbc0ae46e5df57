"""From the log of estimates, and from readings sent afterwards, to emission accounts."""
