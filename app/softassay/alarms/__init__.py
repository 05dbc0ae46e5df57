"""From live estimates to alarm events, and from those to the webhook."""
