"""Standard output and error that never raise, so that a command still writes its files if they are closed."""

import contextlib
import errno
import io
import os
import sys
from typing import Any

_CLOSED_PIPE = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)


class _TolerantStream(io.RawIOBase):
    """A raw output stream that records a failed write in `failure` instead of raising it."""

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
    """Replaces `sys.stdout` and `sys.stderr` by streams that tolerate failed writes."""

    def __init__(self) -> None:
        for descriptor in range(3):
            try:
                os.fstat(descriptor)
            except OSError:  # closed, so the next file to be opened would take its place
                os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)
        self._output = _TolerantStream(1)
        sys.stdout, sys.stderr = _text_stream(self._output, sys.stdout), _text_stream(_TolerantStream(2), sys.stderr)

    def problem(self) -> str:
        """Flush standard output, and return why some of it was lost, as on a full disk, or an empty string."""
        with contextlib.suppress(ValueError):
            sys.stdout.flush()
        return f"standard output: cannot write: {self._output.failure.strerror}" if self._output.failure else ""


def _text_stream(raw: _TolerantStream, original: Any) -> Any:
    """Return a text stream over `raw` that escapes the characters that its encoding lacks."""
    if isinstance(original, io.TextIOWrapper) and original.isatty():  # a Windows console has its own raw stream
        original.reconfigure(errors="backslashreplace")
        return original
    encoding = getattr(original, "encoding", None)
    return io.TextIOWrapper(io.BufferedWriter(raw), encoding, "backslashreplace", line_buffering=True)
