"""The page, as a self-contained report and live, and the HTTP API."""
