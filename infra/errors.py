class SojournError(Exception):
    """A fault that the user can put right. Its message is one line, with no secret or position."""
