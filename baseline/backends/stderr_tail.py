"""What is worth keeping of a process's standard error, in bounded space."""

import re

_KEPT = 2000  # bytes at the end
_LONGEST_CAUSE = 600
_FATAL = re.compile(
    rb"panicked at [^\n]*(?:(?<=[:\r])\n[^\n]*)?"  # Rust gives the message on the next line
    rb"|terminate called[^\n]*(?:\n\s*what\(\)[^\n]*)?"
    rb"|(?:terminating (?:due to|with) uncaught|Assertion\b[^\n]{0,300}failed|Check failed|ERROR: \w+Sanitizer"
    rb"|Fatal Python error|FATAL ERROR|FATAL:|LLVM ERROR|Exception in thread|^panic: |^[Ff]atal (?:runtime )?error)"
    rb"[^\n]*",
    re.MULTILINE,
)
_EXCEPTION = re.compile(rb"^[\w.]{0,100}(?:Error|Exception)(?: \[\w+\])?: [^\n]*", re.MULTILINE)


class LastWords:
    """A backtrace can be far longer than what is kept, and the line that names the cause comes before it."""

    def __init__(self) -> None:
        self._end = b""
        self.begin_request()

    def begin_request(self) -> None:
        """What the process survived is not the cause of its death."""
        self._recent = self._fatal = self._exception = b""
        self._is_settled = False

    def add(self, chunk: bytes) -> None:
        self._end = (self._end + chunk)[-_KEPT:]
        if self._is_settled:
            return
        text = self._recent + chunk  # a line may come in pieces
        self._recent = text if len(text) <= _KEPT else text[-_KEPT:].partition(b"\n")[2]
        if match := _FATAL.search(text):  # the first: later ones follow from it
            self._fatal = match[0]
            self._is_settled = len(text) - match.start() > _LONGEST_CAUSE
        elif found := _EXCEPTION.findall(text):  # the last: earlier ones were caught
            self._exception = found[-1]

    @property
    def cause(self) -> str:
        """On one line. Empty if no line is known to name one."""
        return " ".join((self._fatal or self._exception).decode(errors="replace").split())[:_LONGEST_CAUSE]

    @property
    def end(self) -> str:
        return self._end.decode(errors="replace").replace("\r\n", "\n").strip()
