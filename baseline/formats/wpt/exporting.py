"""Cases as WPT conformance files, one for each operator and one for longer graphs."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from ...core.errors import InputError
from ...fixtures.reading import Entry, find_files, read_entries
from ...fixtures.writing import replacing
from .obstacles import find_obstacle
from .outcome import Outcome
from .script import case_text, file_text

_SEAL = "// sha256: "


def export_cases(paths: Iterable[Path], out: Path, operators: Collection[str] = ()) -> Outcome:
    """`operators`, in the spec's spelling, selects the cases that use any of them."""
    outcome, names = Outcome(), set[str]()
    tests, with_concat = defaultdict[str, list[str]](list), set[str]()
    for entry in _select(paths, operators):
        try:
            case = entry.decode()
        except InputError as error:
            outcome.skipped.append((entry.name, f"it is unusable: {error}"))
            continue
        if obstacle := "an earlier case has the same name" if case.name in names else find_obstacle(case):
            outcome.skipped.append((case.name, obstacle))
            continue
        names.add(case.name)
        used = case.graph.operator_names
        group = used[0] if len(used) == 1 else "graphs"
        tests[group].append(case_text(case))
        if "concat" in used:
            with_concat.add(group)

    # The prefix keeps the files apart from WPT's own, beside which they go.
    targets = {group: out / f"baseline_{group}.https.any.js" for group in tests}
    for target in targets.values():
        _check_replaceable(target)
    for group, target in targets.items():
        with replacing(target) as file:
            file.write(_sealed(file_text(group, tests[group], group in with_concat)))
    outcome.files, outcome.cases = len(targets), len(names)
    return outcome


def _select(paths: Iterable[Path], operators: Collection[str]) -> Iterator[Entry]:
    for file in find_files(paths):
        for entry in read_entries(file):
            if not operators or any(name in operators for name in entry.operator_names):
                yield entry


def _sealed(text: str) -> str:
    return f"{text}{_SEAL}{hashlib.sha256(text.encode()).hexdigest()}\n"


def _check_replaceable(path: Path) -> None:
    if not os.path.lexists(path):
        return
    try:
        text = path.read_text("utf-8", "replace") if path.is_file() else ""
    except OSError as error:
        raise InputError(f"{path}: cannot read: {error.strerror}") from None
    if text != _sealed(text.rpartition(_SEAL)[0]):
        raise InputError(
            f"{path}: not overwritten, as baseline did not write it or it has been edited; "
            "move it, or choose another folder"
        )
