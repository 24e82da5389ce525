def counted(count: int, noun: str) -> str:
    """Such as "1 gap" or "1,200 gaps"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
