class SojournError(Exception):
    """A fault that the user can put right. Its message is one line, with no secret or position."""


class Unreachable(SojournError):
    """Kafka or Redis is away, or refuses for now. The same call may work later."""
