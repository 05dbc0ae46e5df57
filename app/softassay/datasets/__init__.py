"""Uploads to stored datasets, and views of them."""
