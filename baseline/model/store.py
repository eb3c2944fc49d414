"""Every layer's output, kept on disk so that memory does not grow with a model's depth."""

import contextlib
import math
import tempfile
import threading
from typing import Any

import numpy as np

from ..core.data_types import Array, Shape
from ..support.chunks import bytes_of
from ..support.errors import InputError


class Store:
    """Arrays by name, in a temporary file that only the user can read. Use it as a context manager, in any thread."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed on exit)
        self._position_lock = threading.Lock()
        self._index: dict[str, tuple[int, np.dtype[Any], Shape]] = {}
        self._objects: dict[str, Array] = {}  # strings and sequences, which have no bytes of their own to write

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *error: object) -> None:
        with contextlib.suppress(OSError):  # a failed write has been reported, and would fail again here
            self._file.close()

    def __contains__(self, name: str) -> bool:
        return name in self._index or name in self._objects

    def __setitem__(self, name: str, array: Array) -> None:
        if array.dtype == object:
            self._objects[name] = array
            return
        try:
            with self._position_lock:
                self._index[name] = self._file.seek(0, 2), array.dtype, array.shape
                self._file.write(bytes_of(array))
                self._file.flush()
        except OSError as error:
            raise InputError(
                f"{tempfile.gettempdir()}: cannot write the layers' outputs: {error.strerror}; "
                "set TMPDIR to a folder with more room"
            ) from None

    def __getitem__(self, name: str) -> Array:
        if name in self._objects:
            return self._objects[name]
        offset, dtype, shape = self._index[name]
        raw = np.empty(math.prod(shape) * dtype.itemsize, np.uint8)
        with self._position_lock:
            self._file.seek(offset)
            self._file.readinto(raw.data)
        return raw.view(dtype).reshape(shape)
