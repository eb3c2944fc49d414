"""Reading a model's inputs from the files in which people keep them. Nothing is unpickled."""

import re
import zipfile
import zlib
from pathlib import Path
from typing import IO

import numpy as np
import safetensors
from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]
from onnx import TensorProto

from ..core.data_types import Array
from ..fixtures.binary import from_safetensors
from ..formats.onnx.importing.reading import to_array
from ..support.errors import InputError, brief
from .inputs import Given
from .limits import MAX_INPUT_BYTES

_ADVICE = "write it with numpy.savez(FILE, NAME=array, ...)"
_NUMBERED = re.compile(r"input_([0-9]{1,9})\.(pb|npy)", re.IGNORECASE)
_FIRST_DATA_SET = "test_data_set_0"


def read_inputs(path: Path) -> Given:
    """Return the arrays of a file or folder, each by its name, or by its position if it has none.

    Raises InputError, naming the file, if one cannot be read.
    """
    try:
        if not path.is_dir():
            _check_size(path, path.stat().st_size)
            return _read_file(path, 0)
        folder = path / _FIRST_DATA_SET if (path / _FIRST_DATA_SET).is_dir() else path
        files = sorted(file for file in folder.iterdir() if not file.name.startswith("."))
        keys: dict[Path, str | int] = {x: int(match[1]) for x in files if (match := _NUMBERED.fullmatch(x.name))}
        keys = keys or {file: file.stem for file in files if file.suffix.lower() in (".npy", ".pb")}
        if not keys:
            raise InputError(f"{path}: it has no input_0.pb, and no .npy file named after an input")
        _check_size(path, sum(file.stat().st_size for file in keys))
        return {name: array for file, key in keys.items() for name, array in _read_file(file, key).items()}
    except OSError as error:
        raise InputError(f"{error.filename or path}: cannot read: {error.strerror}") from None


def _check_size(path: Path, size: int) -> None:
    if size > MAX_INPUT_BYTES:
        raise InputError(f"{path}: it holds {size:,} bytes, above the limit of {MAX_INPUT_BYTES:,}")


def _read_file(path: Path, key: str | int) -> Given:
    """Read a file of the format that its first bytes show, or else its suffix. `key` is for an array without a name."""
    with path.open("rb") as file:
        start = file.read(9)
        file.seek(0)
        if start.startswith(np.lib.format.MAGIC_PREFIX):
            return {key: _read_array(file, f"{path}: it")}
    suffix = ".npz" if start.startswith(b"PK") else path.suffix.lower()
    if suffix == ".pb":
        return _read_tensor(path, key)
    if suffix == ".safetensors":
        return _read_safetensors(path)
    if suffix == ".npz":
        return _read_archive(path)
    raise InputError(f"{path}: not an .npz, .npy, .pb or .safetensors file; {_ADVICE}")


def _read_archive(path: Path) -> Given:
    arrays: dict[str | int, Array] = {}
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
            for name in archive.namelist():
                unnamed = re.fullmatch(r"arr_([0-9]{1,9})\.npy", name)  # from numpy.savez(FILE, array, ...)
                with archive.open(name) as file:
                    key = int(unnamed[1]) if unnamed else name.removesuffix(".npy")
                    arrays[key] = _read_array(file, f"{path}: {brief(name)}")
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError):
        raise InputError(f"{path}: not a whole .npz file; {_ADVICE}") from None
    return arrays


def _read_array(file: IO[bytes], title: str) -> Array:
    try:
        array = np.lib.format.read_array(file, allow_pickle=False)
    except (ValueError, MemoryError, EOFError):
        raise InputError(f"{title} is not a whole array of numbers; {_ADVICE}") from None
    return np.asarray(array, array.dtype.newbyteorder("="), order="C")


def _read_tensor(path: Path, key: str | int) -> Given:
    try:
        tensor = TensorProto.FromString(path.read_bytes())
        if not tensor.data_type or tensor.data_location == TensorProto.EXTERNAL or not isinstance(tensor.name, str):
            raise DecodeError
        return {tensor.name or key: to_array(tensor)}
    except (DecodeError, InputError):
        raise InputError(f"{path}: not a whole ONNX tensor with its data") from None


def _read_safetensors(path: Path) -> Given:
    try:
        return dict(from_safetensors(path.read_bytes()).items())
    except safetensors.SafetensorError as error:
        raise InputError(f"{path}: not a whole safetensors file: {error}") from None
    except KeyError as error:
        raise InputError(f"{path}: baseline reads no type {error}; save the tensors as float32") from None
