"""The two forms of a case that has not been loaded yet: an entry of a fixture file, and a case of a generated suite."""

from dataclasses import dataclass
from typing import TypeAlias

from ..fixtures.case import Case
from ..fixtures.planned import Planned
from ..fixtures.reading import Entry, core_suite

STORED_SUITE = "core"  # for seed 0, it ships as files


@dataclass(frozen=True, slots=True)
class Generated:
    """A case of a suite that is not stored. It has the interface of `Entry`, and is generated anew by each `decode`."""

    suite: str
    seed: int
    planned: Planned
    listed_values = 0  # it keeps no tensor in memory

    @property
    def name(self) -> str:
        """The case's name."""
        return self.planned.name

    @property
    def operator_names(self) -> list[str]:
        """The operators by which --op selects the case."""
        return list(self.planned.operator_names)

    @property
    def expects_error(self) -> bool:
        """Whether the graph is invalid on purpose. Suites name such cases "OPERATOR invalid RULE"."""
        return self.name.split(" ")[1:2] == ["invalid"]

    @property
    def place(self) -> str:
        """Where the case comes from, for messages."""
        return f"the {self.suite} suite"

    def decode(self) -> Case:
        """Generate the case."""
        return self.planned.make()


Selected: TypeAlias = Entry | Generated


def suite_of(entry: Selected) -> str | None:
    """Return the name of the suite that a case belongs to, or None if it comes from a user's file."""
    if isinstance(entry, Generated):
        return entry.suite
    return STORED_SUITE if entry.path.parent == core_suite() else None


def origin_of(entry: Selected) -> str:
    """Return a case's suite or file, as the member "file" of a report gives it."""
    return f"the {suite} suite" if (suite := suite_of(entry)) else entry.place


def filed_under(entry: Selected) -> str:
    """Return the operator that a suite's case was written to test. A suite's files are named for those operators."""
    return entry.operator_names[0] if isinstance(entry, Generated) else entry.path.stem
