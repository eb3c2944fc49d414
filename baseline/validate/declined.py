"""The part of an expectation file that records which optional cases a backend declines."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..fixtures import fields
from .name_sets import NAME_KEYS, NameSet, compiled

_MIN_NAMES_PER_PATTERN = 3


@dataclass
class Declined:
    """The optional cases that a backend is known to decline. Patterns keep the list short."""

    cases: NameSet
    operators: frozenset[str] = frozenset()  # if any, only the cases that use one of them have been recorded

    @classmethod
    def decode(cls, raw: Mapping[str, Any]) -> "Declined":
        """Read the "declined" member of an expectation file."""
        fields.check_known(raw, ("operators", *NAME_KEYS))
        operators = [fields.expect(name, str, "an operator") for name in fields.field(raw, "operators", list, [])]
        return cls(NameSet.decode(raw), frozenset(operators))

    def encode(self) -> dict[str, list[str]]:
        """Return the "declined" member of an expectation file."""
        scope = {"operators": sorted(self.operators)} if self.operators else {}
        return scope | {key: sorted(items) for key, items in self.cases.encode().items()}

    def allows(self, name: str, operators: Collection[str]) -> bool:
        """Return whether declining this case is expected, or lies outside the operators that were recorded."""
        return bool(self.operators and self.operators.isdisjoint(operators)) or name in self.cases

    def update(self, is_declined: Mapping[str, bool], other_names: Callable[[], Iterable[str]]) -> None:
        """Record which cases of a run were declined.

        `other_names` returns the names of cases that may not have run. They stay in or out of the record, as they were.
        """
        cases = self.cases
        changed = [name for name, declined in is_declined.items() if declined != (name in cases)]
        outdated = [name for name in changed if not is_declined[name] and cases.matches(name)]
        states = {name: is_declined[name] for name in changed}
        if outdated or len(changed) >= _MIN_NAMES_PER_PATTERN:
            states = {name: name in cases for name in other_names()} | dict(is_declined)
        cases.patterns = {text: p for text, p in cases.patterns.items() if not any(map(p.match, outdated))}
        cases.names = {name: None for name in cases.names if states.get(name, True)}
        cases.exceptions = {name: None for name in cases.exceptions if not states.get(name)}
        missed = [name for name, declined in states.items() if declined and name not in cases]
        others = [name for name, declined in states.items() if not declined]
        for text in _covering(missed, others):
            pattern = cases.patterns[text] = compiled(text)
            cases.exceptions.update(dict.fromkeys(filter(pattern.match, others)))
        cases.names = {name: None for name in (*cases.names, *missed) if not cases.matches(name)}


def _covering(names: Iterable[str], others: Iterable[str]) -> Iterator[str]:
    """Yield patterns that cover many of `names` and are not candidates for any of `others` (greedy set cover)."""
    groups = defaultdict[str, set[str]](set)
    for name in names:
        for pattern in _patterns_for(name):
            groups[pattern].add(name)
    for name in others if groups else ():
        for pattern in _patterns_for(name):
            groups.pop(pattern, None)
    # Of patterns that cover equally many, the longest wins, since it is least likely to match future cases.
    heap = [(-len(group), -len(pattern), pattern) for pattern, group in groups.items()]
    heapq.heapify(heap)
    covered: set[str] = set()
    while heap and -heap[0][0] >= _MIN_NAMES_PER_PATTERN:
        size, length, pattern = heapq.heappop(heap)
        groups[pattern] -= covered
        if len(groups[pattern]) == -size:
            covered |= groups[pattern]
            yield pattern
        else:
            heapq.heappush(heap, (-len(groups[pattern]), length, pattern))


def _patterns_for(name: str) -> set[str]:
    """Return candidate patterns for a name, which in a suite is an operator, a data type, a shape and options."""
    words = name.replace("*", "?").split(" ")
    patterns = {" ".join(words[:length]) + " *" for length in range(1, min(len(words), 5))}
    if len(words) > 2:
        operator, data_type, form, *choices = words
        form = "-".join(form.split("-")[:2])
        patterns |= {f"* {data_type} *", f"* {form}*", f"{operator} * {form}*", f"{operator} {data_type} {form}*"}
        patterns |= {f"{operator} {start}* {word}*" for word in choices[:8] for start in ("", data_type)}
    return patterns
