"""From bytes and frames to columns of check-ins."""
