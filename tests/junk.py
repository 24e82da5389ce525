"""Values that a stray producer might write to a topic."""

JUNK = [None, b"", b"not json", b"\xff\x00", b"[7]", b'{"alert":true,"status":"other"}', b'{"a":' * 100_000]
