"""Dioxin as labs report it: congeners to a TEQ, and results on one basis."""
