"""Which rows are rejected, and which files are refused."""
