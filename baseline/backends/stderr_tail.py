"""Keeping the end of a process's standard error, and the line in it that explains a crash."""

import re

END_OF_STDERR = b"\x04"  # a fork server writes it after all that its child wrote
_TAIL_BYTES = 2000
_MAX_CAUSE_LENGTH = 600
_FATAL = re.compile(
    rb"panicked at [^\n]*(?:(?<=[:\r])\n[^\n]*)?"  # Rust gives the message on the next line
    rb"|terminate called[^\n]*(?:\n\s*what\(\)[^\n]*)?"
    rb"|(?:terminating (?:due to|with) uncaught|Assertion\b[^\n]{0,300}failed|Check failed|ERROR: \w+Sanitizer"
    rb"|Fatal Python error|FATAL ERROR|FATAL:|LLVM ERROR|Exception in thread|^panic: |^[Ff]atal (?:runtime )?error)"
    rb"[^\n]*",
    re.MULTILINE,
)
_EXCEPTION = re.compile(rb"^[\w.]{0,100}(?:Error|Exception)(?: \[\w+\])?: [^\n]*", re.MULTILINE)


class StderrTail:
    """The end of a process's standard error, and the likely cause of a crash, kept in bounded memory.

    The cause is searched for as the text arrives, because a long backtrace may follow it and push it out of the end.
    """

    def __init__(self) -> None:
        self._end = b""
        self.begin_request()

    def begin_request(self) -> None:
        """Forget the cause found so far, because the process survived that error."""
        self._recent = self._fatal = self._exception = b""
        self._has_final_cause = False

    def add(self, chunk: bytes) -> None:
        """Take in the next chunk of standard error."""
        self._end = (self._end + chunk)[-_TAIL_BYTES:]
        if self._has_final_cause:
            return
        text = self._recent + chunk  # a line may be split across chunks
        self._recent = text if len(text) <= _TAIL_BYTES else text[-_TAIL_BYTES:].partition(b"\n")[2]
        if match := _FATAL.search(text):  # keep the first fatal error, since later ones follow from it
            self._fatal = match[0]
            self._has_final_cause = len(text) - match.start() > _MAX_CAUSE_LENGTH
        elif found := _EXCEPTION.findall(text):  # keep the last exception, since earlier ones were caught
            self._exception = found[-1]

    @property
    def cause(self) -> str:
        """The panic, failed assertion or exception printed since the last request, on one line, or "" if none."""
        return " ".join((self._fatal or self._exception).decode(errors="replace").split())[:_MAX_CAUSE_LENGTH]

    @property
    def end(self) -> str:
        """The last text that the process wrote to standard error."""
        return self._end.decode(errors="replace").replace("\r\n", "\n").strip()
