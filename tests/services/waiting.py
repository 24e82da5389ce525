import time


def wait_until(condition, what, seconds=120):
    """Poll until the condition gives something true, and return that."""
    deadline, pause = time.monotonic() + seconds, 0.01
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(pause := min(1.5 * pause, 0.2))
    return result
