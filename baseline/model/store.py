"""Every layer's output, kept on disk so that memory does not grow with a model's depth."""

import math
import tempfile
from typing import Any

import numpy as np

from ..core.data_types import Array, Shape


class Store:
    """Use it as a context manager. Its file is private to the user, and goes when the process ends."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed on exit)
        self._places: dict[str, tuple[int, np.dtype[Any], Shape]] = {}

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *error: object) -> None:
        self._file.close()

    def __setitem__(self, name: str, array: Array) -> None:
        self._places[name] = self._file.seek(0, 2), array.dtype, array.shape
        self._file.write(np.ravel(array).view(np.uint8).data)

    def __getitem__(self, name: str) -> Array:
        offset, dtype, shape = self._places[name]
        raw = np.empty(math.prod(shape) * dtype.itemsize, np.uint8)
        self._file.seek(offset)
        self._file.readinto(raw.data)
        return raw.view(dtype).reshape(shape)
