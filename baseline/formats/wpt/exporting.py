"""Exporting cases as WPT conformance files: one for each operator, and one for graphs of several operators."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from pathlib import Path

from ...fixtures.case import Case
from ...fixtures.reading import find_files, read_entries
from ...support.errors import InputError, brief
from ...support.files import atomic_text_file
from ...support.overwriting import NOT_OURS, guard_overwrite
from .limitations import reason_to_skip
from .outcome import Outcome
from .script import case_text, file_text, tests_in
from .tolerance import with_one_tolerance

_DIGEST_PREFIX = "// sha256: "


def export_cases(
    paths: Iterable[Path],
    out: Path,
    operators: Collection[str] = (),
    *,
    replace: bool = False,
    extension_floats: Collection[str] = (),
    generated: Iterable[Case] = (),
) -> Outcome:
    """Write the cases of the fixtures at `paths` as WPT files in `out`, adding to the tests of earlier exports.

    If `operators` is given, in the spec's spelling, only the cases that use any of them are written. An earlier test
    that has the same name and differs raises InputError, unless `replace` is set. A case with an extension float is
    written only if `extension_floats` lists it. The `generated` cases are written after those of the fixtures.
    """
    outcome, names = Outcome(), set[str]()
    groups = defaultdict[str, dict[str, str]](dict)
    for stored in chain(_usable_cases(paths, operators, outcome), generated):
        if unwanted := stored.graph.extension_floats - set(extension_floats):
            outcome.skipped.append((stored.name, f"WebNN lacks {min(unwanted)}; give --data-type {min(unwanted)}"))
            continue
        case = next((form for form in with_one_tolerance(stored) if not reason_to_skip(form)), stored)
        if reason := "an earlier case has the same name" if case.name in names else reason_to_skip(case):
            outcome.skipped.append((case.name, reason))
            continue
        names.add(case.name)
        used = case.graph.operator_names
        groups[used[0] if len(used) == 1 else "graphs"][case.name] = case_text(case)

    texts = {}
    for group, tests in groups.items():
        target = out / f"baseline_{group}.https.any.js"  # the prefix keeps it apart from WPT's own files
        guard_overwrite(target, partial(_objection, {} if replace else tests))
        earlier = tests_in(target.read_text("utf-8")) if target.exists() else {}
        texts[target] = _with_digest(file_text(group, (earlier | tests).values()))
    for target, text in texts.items():
        with atomic_text_file(target) as file:
            file.write(text)
    outcome.files, outcome.cases = len(texts), len(names)
    return outcome


def _objection(new_tests: Mapping[str, str], path: Path) -> str | None:
    """Return why an existing file must be kept: it was edited, or one of `new_tests` would replace a different test."""
    text = path.read_text("utf-8", "replace") if path.is_file() else ""
    if text != _with_digest(text.rpartition(_DIGEST_PREFIX)[0]):
        return NOT_OURS
    for name, test in tests_in(text).items():
        if new_tests.get(name, test) != test:
            return f"it holds another test named {brief(name, 200)}; rename the case, or give --replace"
    return None


def _usable_cases(paths: Iterable[Path], operators: Collection[str], outcome: Outcome) -> Iterator[Case]:
    """Yield the fixtures' cases that use any of the operators, and note in `outcome` those that cannot be read."""
    for file in find_files(paths):
        for entry in read_entries(file):
            if not operators or any(name in operators for name in entry.operator_names):
                try:
                    yield entry.decode()
                except InputError as error:
                    outcome.skipped.append((entry.name, f"it is unusable: {error}"))


def _with_digest(text: str) -> str:
    """Return the text with its digest on a last line, so that later edits can be detected."""
    return f"{text}{_DIGEST_PREFIX}{hashlib.sha256(text.encode()).hexdigest()}\n"
