"""Sets of case names, given by name or by pattern."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import translate
from typing import Any

from ..fixtures import fields

NAME_KEYS = ("names", "patterns", "except")


def compiled(pattern: str) -> re.Pattern[str]:
    """Compile a name pattern. Only * and ? are special, since names often hold shapes in square brackets."""
    return re.compile(translate(pattern.replace("[", "[[]")))


@dataclass
class NameSet:
    """A set of case names, made of exact names, patterns, and exceptions to the patterns."""

    names: dict[str, None]  # an ordered set
    patterns: dict[str, re.Pattern[str]]
    exceptions: dict[str, None]  # names that the patterns do not cover

    @classmethod
    def of(cls, names: Iterable[str] = (), patterns: Iterable[str] = (), exceptions: Iterable[str] = ()) -> "NameSet":
        """Return the set for these names, patterns and exceptions."""
        return cls(dict.fromkeys(names), {text: compiled(text) for text in patterns}, dict.fromkeys(exceptions))

    @classmethod
    def decode(cls, raw: Mapping[str, Any]) -> "NameSet":
        """Read the members "names", "patterns" and "except" of a JSON object."""
        return cls.of(
            *(
                [fields.expect(text, str, f'each of "{key}"') for text in fields.field(raw, key, list, [])]
                for key in NAME_KEYS
            )
        )

    def encode(self) -> dict[str, list[str]]:
        """Return the JSON members for the set, without empty ones."""
        lists: list[Iterable[str]] = [self.names, self.patterns, self.exceptions if self.patterns else ()]
        return {key: list(items) for key, items in zip(NAME_KEYS, lists) if items}

    def matches(self, name: str) -> bool:
        """Return whether a pattern covers the name. Exact names are not considered."""
        return name not in self.exceptions and any(pattern.match(name) for pattern in self.patterns.values())

    def __contains__(self, name: str) -> bool:
        return name in self.names or self.matches(name)

    def __bool__(self) -> bool:
        return bool(self.names or self.patterns)
