"""What an import or an export did."""

from dataclasses import dataclass, field


@dataclass(slots=True)
class Outcome:
    files: int = 0
    cases: int = 0
    skipped: list[tuple[str, str]] = field(default_factory=list)  # (the name of a file or a case, why)
    outside_spec: list[tuple[str, str]] = field(default_factory=list)  # imported all the same: (name, why)
