"""Fits as durable background jobs."""
