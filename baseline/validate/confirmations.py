"""Remembering which kinds of failure have been confirmed, since each confirmation starts a fresh worker."""

import contextlib
import hashlib
from pathlib import Path

_ALWAYS_CONFIRMED = 5  # the first new failures of a run; after them, only those unlike any confirmed one


class Confirmations:
    """The kinds of failure that also happened in a fresh worker.

    The `jobs` runners of a parallel run tell each other about them through empty files in `folder`.
    """

    def __init__(self, jobs: int = 1, folder: Path | None = None) -> None:
        self._jobs, self._folder = jobs, folder
        self._kinds: set[object] = set()
        self.count = 0  # of the confirmations that this runner has tried

    @property
    def are_few(self) -> bool:
        """Whether this runner has yet to try its share of the first failures, which are always confirmed."""
        return self.count * self._jobs < _ALWAYS_CONFIRMED

    def has(self, kind: object) -> bool:
        """Return whether a failure of this kind has been confirmed."""
        return kind in self._kinds or (self._folder is not None and (self._folder / _file_name(kind)).exists())

    def add(self, kind: object) -> None:
        """Record that a failure of this kind has been confirmed."""
        self._kinds.add(kind)
        if self._folder is not None:
            with contextlib.suppress(OSError):  # the other runners then confirm it again
                (self._folder / _file_name(kind)).touch()


def _file_name(kind: object) -> str:
    return hashlib.sha256(ascii(kind).encode()).hexdigest()
