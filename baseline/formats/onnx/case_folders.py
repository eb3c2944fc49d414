"""Exporting cases as folders of ONNX backend tests, without overwriting a user's edits."""

import hashlib
import json
import re
import secrets
import shutil
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ...fixtures.case import Case, Level
from ...support.errors import InputError, Unsupported, brief
from ...support.overwriting import NOT_OURS, guard_overwrite
from .data_sets import DATA_FILE, case_files
from .exporting import to_onnx


def export_case(case: Case, out: Path, opset: int | None, replace: bool = False) -> None:
    """Write a case as a test folder in `out`. With `replace`, an unedited earlier test of that name is replaced.

    Raises Unsupported for a case that ONNX's runners could not check fairly, and InputError if the folder must be kept.
    """
    _check_comparable(case)
    files = _with_digest(case_files(case, to_onnx(case.graph.pruned(), opset)))
    folder = out / folder_name(case.name)

    def objection(folder: Path) -> str | None:
        if not _is_unedited(folder):
            return NOT_OURS
        if not replace:
            return f"it holds another test named {brief(case.name, 200)}; choose another folder, or give --replace"
        return None

    if not _holds(folder, files):
        guard_overwrite(folder, objection)
        _write(folder, files)


def folder_name(case_name: str) -> str:
    """Return the name of a case's folder.

    It is an identifier, because ONNX's runner makes a test method of it. A digest keeps similar case names apart.
    """
    words = "_".join(re.findall("[A-Za-z0-9]+", case_name))[:80]
    return f"test_{words}_{hashlib.sha256(ascii(case_name).encode()).hexdigest()[:10]}"


def _check_comparable(case: Case) -> None:
    """Raise Unsupported unless each output element has one required value, as ONNX's runners assume."""
    if case.expected is None:
        raise Unsupported("an invalid graph tests a WebNN front end")
    if case.level == Level.ADVISORY:
        raise Unsupported("it is advisory, and ONNX's runners would fail another permitted answer")
    for output in (output for run in case.runs() for output in (run.expected or {}).values()):
        if output.bounds is not None and np.isinf(output.bounds).any():
            raise Unsupported("some elements may have any value, and ONNX's runners compare them all")
        if output.alternatives:
            raise Unsupported("some elements have several right values, and ONNX's runners know one")


def _with_digest(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return the files with a digest of them all added to data.json, so that later edits can be detected."""
    data = json.loads(files[DATA_FILE])
    data.pop("sha256", None)
    digest = hashlib.sha256(json.dumps(data).encode())
    for name in sorted(files.keys() - {DATA_FILE}):
        digest.update(ascii([name, len(files[name])]).encode())
        digest.update(files[name])
    return {**files, DATA_FILE: (json.dumps(data | {"sha256": digest.hexdigest()}, indent=1) + "\n").encode()}


def _holds(folder: Path, files: Mapping[str, bytes]) -> bool:
    """Return whether the folder already has these files, with the same bytes."""
    return all((folder / name).is_file() and (folder / name).read_bytes() == data for name, data in files.items())


def _is_unedited(folder: Path) -> bool:
    """Return whether the digest in the folder's data.json still matches its files."""
    paths = list(folder.rglob("*"))
    if any(path.is_symlink() for path in [folder, *paths]):
        return False
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths if path.is_file()}
    try:
        return bool(json.loads(_with_digest(files)[DATA_FILE]) == json.loads(files[DATA_FILE]))
    except (KeyError, ValueError, TypeError, AttributeError, RecursionError):  # baseline did not write this data.json
        return False


def _write(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write the files to a temporary folder and then rename it, so that a runner never finds half a test."""
    draft = folder.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        for parent in sorted({(draft / name).parent for name in files}):
            parent.mkdir(parents=True)
        for name, data in files.items():
            (draft / name).write_bytes(data)
        if folder.exists():
            shutil.rmtree(folder)
        draft.rename(folder)
    except BaseException as error:
        shutil.rmtree(draft, ignore_errors=True)
        if isinstance(error, OSError):
            raise InputError(f"{folder}: cannot write: {error.strerror}") from None
        raise
