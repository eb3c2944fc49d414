"""Writing cases as a folder of ONNX backend tests."""

import hashlib
import json
import os
import re
import secrets
import shutil
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ...fixtures.case import Case, Level
from ...support.errors import InputError, Unsupported, brief
from .data_sets import DATA_FILE, case_files
from .exporting import to_onnx


def export_case(case: Case, out: Path, opset: int, replace: bool = False) -> None:
    """Raises Unsupported, with the reason, for a case that ONNX's runners could not judge fairly."""
    _check_comparable(case)
    files = case_files(case, to_onnx(case.graph.pruned(), opset))
    folder = out / folder_name(case.name)
    if os.path.lexists(folder):
        if _holds(folder, _sealed(files)):
            return
        if not _is_unedited(folder):
            raise InputError(
                f"{folder}: not overwritten, as baseline did not write it or it has been edited; "
                "move it, or choose another folder"
            )
        if not replace:
            raise InputError(
                f"{folder}: not overwritten, as it holds another test named {brief(case.name, 200)}; "
                "choose another folder, or give --replace"
            )
    _write(folder, _sealed(files))


def folder_name(case_name: str) -> str:
    """An identifier, as ONNX's runner makes a method of it. The digest tells apart names that read alike."""
    words = "_".join(re.findall("[A-Za-z0-9]+", case_name))[:80]
    return f"test_{words}_{hashlib.sha256(ascii(case_name).encode()).hexdigest()[:10]}"


def _check_comparable(case: Case) -> None:
    if case.expected is None:
        raise Unsupported("an invalid graph tests a WebNN front end")
    if case.level == Level.ADVISORY:
        raise Unsupported("it is advisory, and ONNX's runners would fail another permitted answer")
    for output in (output for run in case.runs() for output in (run.expected or {}).values()):
        if output.bounds is not None and np.isinf(output.bounds).any():
            raise Unsupported("some elements may have any value, and ONNX's runners compare them all")
        if output.alternatives:
            raise Unsupported("some elements have several right values, and ONNX's runners know one")


def _sealed(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """With a digest of all the rest in data.json, which shows later whether anybody has edited the folder."""
    data = json.loads(files[DATA_FILE])
    data.pop("sha256", None)
    digest = hashlib.sha256(json.dumps(data).encode())
    for name in sorted(files.keys() - {DATA_FILE}):
        digest.update(ascii([name, len(files[name])]).encode())
        digest.update(files[name])
    return {**files, DATA_FILE: (json.dumps(data | {"sha256": digest.hexdigest()}, indent=1) + "\n").encode()}


def _holds(folder: Path, files: Mapping[str, bytes]) -> bool:
    return all((folder / name).is_file() and (folder / name).read_bytes() == data for name, data in files.items())


def _is_unedited(folder: Path) -> bool:
    paths = list(folder.rglob("*"))
    if any(path.is_symlink() for path in [folder, *paths]):
        return False
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths if path.is_file()}
    try:
        return bool(json.loads(_sealed(files)[DATA_FILE]) == json.loads(files[DATA_FILE]))
    except (KeyError, ValueError, TypeError, AttributeError, RecursionError):  # data.json is not ours
        return False


def _write(folder: Path, files: Mapping[str, bytes]) -> None:
    """A runner never finds half a test."""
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
