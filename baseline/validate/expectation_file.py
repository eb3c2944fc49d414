"""Reading and writing expectation files, which list a backend's known failures."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..failures.verdict import Status, is_finding
from ..fixtures import fields
from ..fixtures.json_files import read_items
from ..fixtures.reading import check_version
from ..support.errors import InputError, brief
from ..support.files import atomic_text_file
from .declined import Declined
from .name_sets import NAME_KEYS, NameSet

_KEYS = ("reason", "observed", "status", "flaky", "restart", *NAME_KEYS)


@dataclass(eq=False)
class Expectation:
    """One entry of an expectation file: some cases that are known to fail, and why."""

    cases: NameSet
    reason: str = ""
    status: Status | None = None  # if set, failing in another way is a new failure
    flaky: bool = False  # if set, a pass is accepted too
    restart: bool = False  # if set, the worker is replaced after the failure
    written: dict[str, Any] = field(default_factory=dict)  # its other members, as the file has them

    @classmethod
    def decode(cls, raw: dict[str, Any]) -> "Expectation":
        """Read one entry, or raise InputError."""
        fields.check_known(raw, _KEYS)
        cases = NameSet.decode(raw)
        if not cases:
            raise InputError('it needs "names" or "patterns"')
        status = fields.field(raw, "status", str, "")
        if status and not is_finding(status, strict=True):
            failing = [name for name in Status if is_finding(name, strict=True)]
            raise InputError(f"status {brief(status)} must be one of {', '.join(failing)}")
        flaky, restart = (fields.field(raw, key, bool, False) for key in ("flaky", "restart"))
        written = {key: value for key, value in raw.items() if key not in NAME_KEYS}
        return cls(
            cases, fields.field(raw, "reason", str, ""), Status(status) if status else None, flaky, restart, written
        )

    def covers(self, status: str) -> bool:
        """Return whether this entry accepts a failure with this status."""
        return self.status in (None, status)


class ExpectationFile:
    """The contents of an expectation file. Without a path, it is empty."""

    def __init__(self, path: Path | None = None) -> None:
        self._header: dict[str, Any] = {}
        self.entries: list[Expectation] = []
        self.declined: Declined | None = None  # without the record, any optional case may be declined
        self._by_name: dict[str, Expectation] = {}
        if path is not None:
            self._read(path)
        self._patterned = [entry for entry in self.entries if entry.cases.patterns]

    def matching(self, name: str) -> list[Expectation]:
        """Return the entries for a case: first the one that names it, then those whose patterns match it."""
        named = [self._by_name[name]] if name in self._by_name else []
        return named + [entry for entry in self._patterned if entry.cases.matches(name)]

    def save(self, path: Path) -> None:
        """Write the file, in the lowest format version that can hold it."""
        entries = [entry for entry in self.entries if entry.cases]
        needs_two = any("restart" in entry.written for entry in entries) or (self.declined and self.declined.cases)
        version = {"formatVersion": 2 if needs_two else 1}
        document: dict[str, Any] = version | self._header | version  # the version comes first in the file
        document["expectations"] = [entry.written | entry.cases.encode() for entry in entries]
        if self.declined is not None:
            document["declined"] = self.declined.encode()
        with atomic_text_file(path) as file:
            json.dump(document, file, indent=2, ensure_ascii=False)
            file.write("\n")

    def _read(self, path: Path) -> None:
        items = list(read_items(path, "expectations", self._header))
        check_version(path, self._header)
        if self._header.pop("expectations") is not True:
            raise InputError(f'{path}: not an expectation file: it has no list of "expectations"')
        for i, item in enumerate(items):
            with fields.inside(f"{path}: expectations[{i}]"):
                entry = Expectation.decode(fields.expect(item, dict, "an expectation"))
                if repeated := self._by_name.keys() & entry.cases.names:
                    raise InputError(f"{brief(min(repeated), 200)} is also listed in an earlier expectation")
            self._by_name.update(dict.fromkeys(entry.cases.names, entry))
            self.entries.append(entry)
        if "declined" in self._header:
            with fields.inside(f"{path}: declined"):
                self.declined = Declined.decode(fields.expect(self._header.pop("declined"), dict, "it"))
