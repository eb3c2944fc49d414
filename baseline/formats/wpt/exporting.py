"""Cases as WPT conformance files, one for each operator and one for longer graphs."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from ...fixtures.reading import Entry, find_files, read_entries
from ...support.errors import InputError, brief
from ...support.files import atomic_text_file
from .obstacles import find_obstacle
from .outcome import Outcome
from .script import case_text, file_text, tests_in
from .tolerance import with_one_tolerance

_SEAL = "// sha256: "


def export_cases(
    paths: Iterable[Path], out: Path, operators: Collection[str] = (), *, replace: bool = False
) -> Outcome:
    """`operators`, in the spec's spelling, selects the cases that use any of them. Earlier exports are kept."""
    outcome, names = Outcome(), set[str]()
    groups = defaultdict[str, dict[str, str]](dict)
    for entry in _select(paths, operators):
        try:
            stored = entry.decode()
        except InputError as error:
            outcome.skipped.append((entry.name, f"it is unusable: {error}"))
            continue
        case = next((form for form in with_one_tolerance(stored) if not find_obstacle(form)), stored)
        if obstacle := "an earlier case has the same name" if case.name in names else find_obstacle(case):
            outcome.skipped.append((case.name, obstacle))
            continue
        names.add(case.name)
        used = case.graph.operator_names
        groups[used[0] if len(used) == 1 else "graphs"][case.name] = case_text(case)

    texts = {}
    for group, tests in groups.items():
        target = out / f"baseline_{group}.https.any.js"  # the prefix keeps it apart from WPT's own files
        earlier = _earlier_tests(target)
        for name, test in tests.items():
            if earlier.get(name, test) != test and not replace:
                raise InputError(
                    f"{target}: not overwritten, as it holds another test named {brief(name, 200)}; "
                    "rename the case, or give --replace"
                )
        texts[target] = _sealed(file_text(group, (earlier | tests).values()))
    for target, text in texts.items():
        with atomic_text_file(target) as file:
            file.write(text)
    outcome.files, outcome.cases = len(texts), len(names)
    return outcome


def _earlier_tests(path: Path) -> dict[str, str]:
    if not os.path.lexists(path):
        return {}
    try:
        text = path.read_text("utf-8", "replace") if path.is_file() else ""
    except OSError as error:
        raise InputError(f"{path}: cannot read: {error.strerror}") from None
    if text != _sealed(text.rpartition(_SEAL)[0]):
        raise InputError(
            f"{path}: not overwritten, as baseline did not write it or it has been edited; "
            "move it, or choose another folder"
        )
    return tests_in(text)


def _select(paths: Iterable[Path], operators: Collection[str]) -> Iterator[Entry]:
    for file in find_files(paths):
        for entry in read_entries(file):
            if not operators or any(name in operators for name in entry.operator_names):
                yield entry


def _sealed(text: str) -> str:
    return f"{text}{_SEAL}{hashlib.sha256(text.encode()).hexdigest()}\n"
