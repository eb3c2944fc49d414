"""The summary of a WPT import or export."""

from dataclasses import dataclass, field


@dataclass(slots=True)
class Outcome:
    """The numbers of files and cases that were written, and those that were skipped or are invalid."""

    files: int = 0
    cases: int = 0
    skipped: list[tuple[str, str]] = field(default_factory=list)  # (the name of a file or a case, why)
    outside_spec: list[tuple[str, str]] = field(default_factory=list)  # (name, why), though it was imported
