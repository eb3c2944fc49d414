"""Choosing cases by name pattern, data type, level and tag."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..core.data_types import DATA_TYPES, EXTENSION_FLOATS
from ..failures.result import main_data_type
from ..fixtures.case import Level, decode_labels
from ..fixtures.reading import Entry
from ..support.errors import InputError, brief, suggestion
from .entries import Selected
from .name_sets import NameSet


@dataclass(frozen=True)
class Criteria:
    """Conditions on cases. For each kind of condition that is given, a case must match at least one of its values."""

    patterns: NameSet = field(default_factory=NameSet.of)
    data_types: frozenset[str] = frozenset()
    levels: frozenset[str] = frozenset()
    tags: frozenset[str] = frozenset()
    skipped_tags: frozenset[str] = frozenset()  # a case may have none of these
    _answers: dict[tuple[str, int | str], bool] = field(default_factory=dict)  # loading a case may be slow

    @classmethod
    def of(
        cls,
        patterns: Sequence[str] = (),
        data_types: Sequence[str] = (),
        levels: Sequence[str] = (),
        tags: Sequence[str] = (),
        skipped_tags: Sequence[str] = (),
    ) -> "Criteria":
        """Return the criteria for --match, --data-type, --level, --tag and --skip-tag, or raise InputError."""
        for kind, given, known in (("data type", data_types, DATA_TYPES), ("level", levels, list(map(str, Level)))):
            for value in (value for value in given if value not in known):
                hint = suggestion(value, known) or "."
                raise InputError(f"unknown {kind} {brief(value)}{hint} Choose from {', '.join(known)}")
        wanted = frozenset(data_types), frozenset(levels), frozenset(tags)
        return cls(NameSet.of(patterns=patterns), *wanted, frozenset(skipped_tags))

    def __bool__(self) -> bool:
        return bool(self.patterns or self.data_types or self.levels or self.tags or self.skipped_tags)

    def describe(self) -> list[str]:
        """Return a phrase for each kind of condition, such as "have level required", for messages."""
        kinds = {
            "match": [brief(pattern, 200) for pattern in self.patterns.patterns],
            "have data type": sorted(self.data_types),
            "have level": sorted(self.levels),
            "have tag": [brief(tag) for tag in sorted(self.tags)],
            "have no tag": [brief(tag) for tag in sorted(self.skipped_tags)],
        }
        return [f"{words} {' or '.join(values)}" for words, values in kinds.items() if values]

    def admits(self, entry: Selected) -> bool:
        """Return whether a case meets the criteria."""
        if self.patterns and entry.name not in self.patterns:
            return False
        if not (self.data_types or self.levels or self.tags or self.skipped_tags):
            return True
        key = entry.place, entry.position if isinstance(entry, Entry) else entry.name
        if key not in self._answers:
            try:
                self._answers[key] = self._has_labels(entry)
            except InputError:  # let it run, and be reported as invalid
                self._answers[key] = True
        return self._answers[key]

    def _has_labels(self, entry: Selected) -> bool:
        """Return whether a case has a wanted data type, level and tag."""
        if isinstance(entry, Entry) and isinstance(entry.labels, dict):  # most can be decided without loading tensors
            level, tags, advisory, _ = decode_labels(entry.labels)
            may_be_cast_to = not self.data_types.isdisjoint(EXTENSION_FLOATS) and "cast" in entry.operator_names
            types = entry.input_types if self.data_types and not may_be_cast_to else set()
            if not self._meets(types or self.data_types, {level} if level else self.levels, {*tags, advisory}):
                return False
            if (level or not (self.levels or self.skipped_tags)) and (len(types) == 1 or not self.data_types):
                return True
        case = entry.decode()
        # An invalid graph has no main data type, so the type of any input counts.
        sources = {tensor.data_type for tensor in case.graph.sources.values()}
        types = sources if case.expected is None else {main_data_type(case.graph)} | case.graph.extension_floats
        return self._meets(types, {case.level}, {*case.tags, case.advisory})

    def _meets(self, *offered: set[str] | frozenset[str]) -> bool:
        """Return whether the offered data types, levels and tags each include a wanted one, and no skipped tag."""
        if not self.skipped_tags.isdisjoint(offered[-1]):
            return False
        wanted = self.data_types, self.levels, self.tags
        return all(not values or not values.isdisjoint(has) for values, has in zip(wanted, offered))
