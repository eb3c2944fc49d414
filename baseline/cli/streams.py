"""Standard output and error that never stop a command, since its files and its exit status matter more."""

import contextlib
import errno
import io
import os
import sys
from typing import Any

_CLOSED_PIPE = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)


class _Tolerant(io.RawIOBase):
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self.failure: OSError | None = None

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def isatty(self) -> bool:
        return os.isatty(self._descriptor)

    def write(self, data: Any) -> int:
        try:
            return os.write(self._descriptor, data)
        except OSError as error:
            if error.errno not in _CLOSED_PIPE:  # a reader such as `head` may stop early
                self.failure = error
            return len(data)


class Streams:
    def __init__(self) -> None:
        for descriptor in range(3):
            try:
                os.fstat(descriptor)
            except OSError:  # closed, so the next file to be opened would take its place
                os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)
        self._output = _Tolerant(1)
        sys.stdout, sys.stderr = _text(self._output, sys.stdout), _text(_Tolerant(2), sys.stderr)

    def problem(self) -> str:
        """Why some output was lost, as on a full disk."""
        with contextlib.suppress(ValueError):
            sys.stdout.flush()
        return f"standard output: cannot write: {self._output.failure.strerror}" if self._output.failure else ""


def _text(raw: _Tolerant, original: Any) -> Any:
    if isinstance(original, io.TextIOWrapper) and original.isatty():  # a Windows console has its own raw stream
        original.reconfigure(errors="backslashreplace")
        return original
    encoding = getattr(original, "encoding", None)  # a name may hold what this cannot show
    return io.TextIOWrapper(io.BufferedWriter(raw), encoding, "backslashreplace", line_buffering=True)
