"""Settings of glibc's memory allocator, for processes that handle whole models. Without glibc they do nothing."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # parameters of mallopt


def keep_freed_memory() -> None:
    """Reuse large blocks. By default each copy of a model gets new pages, whose faults cost more than the copying."""
    _set(_M_MMAP_MAX, 0)
    _set(_M_TRIM_THRESHOLD, -1)


def share_one_heap() -> None:
    """Let later threads reuse the memory that others have freed. By default each keeps its own."""
    _set(_M_ARENA_MAX, 1)


def _set(parameter: int, value: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(parameter, value)
