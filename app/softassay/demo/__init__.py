"""The demo: a simulated incinerator with a fitted sensor."""
