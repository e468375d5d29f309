import time


def eventually(check, seconds=60, every=0.05):
    """Calls `check` until it returns something true, and returns that. It may assert meanwhile."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := check():
                return result
            failure = AssertionError(f"still {result!r} after {seconds} s")
        except AssertionError as error:
            failure = error
        if time.monotonic() > deadline:
            raise failure
        time.sleep(every)
