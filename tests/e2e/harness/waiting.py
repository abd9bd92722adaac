"""Waiting for events. A deadline only ends a test that is stuck, so it suits the slowest build."""

import threading
import time

DEADLINE_SECONDS = 30
POLL_SECONDS = 0.005


def wait_until(read, accept, what):
    """Polls what has no event of its own, and returns the first reading that is accepted."""
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not accept(reading := read()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}; last saw {reading!r}"
        time.sleep(POLL_SECONDS)
    return reading


class Lines:
    """The lines of a child's pipe, read on a thread so that the child never blocks on it."""

    def __init__(self, pipe):
        self._lines = []
        self._ended = False
        self._changed = threading.Condition()
        threading.Thread(target=self._read, args=(pipe,), daemon=True).start()

    def _read(self, pipe):
        with pipe:
            for line in pipe:
                with self._changed:
                    self._lines.append(line.decode(errors="replace").removesuffix("\n"))
                    self._changed.notify_all()
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def containing(self, *pieces):
        """The lines so far that hold every piece."""
        with self._changed:
            return [line for line in self._lines if all(piece in line for piece in pieces)]

    def wait_for(self, *pieces):
        """The first line that holds every piece."""
        with self._changed:
            self._changed.wait_for(
                lambda: self._ended or self.containing(*pieces), DEADLINE_SECONDS)
            found = self.containing(*pieces)
            assert found, f"no line has {pieces} in:\n" + "\n".join(self._lines)
            return found[0]

    def all(self):
        """Every line, once the pipe has closed."""
        with self._changed:
            assert self._changed.wait_for(lambda: self._ended, DEADLINE_SECONDS), "still open"
            return list(self._lines)
