"""Sojourn: gaps, hidden venues and homes from check-in feeds."""
