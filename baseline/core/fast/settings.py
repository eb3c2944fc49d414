"""The block sizes and thresholds of the fast evaluator. They change its speed and memory use, and never a result."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Settings:
    """The defaults suit real layers. Tests lower them, so that small tensors take the paths of large ones."""

    tile_elements: int = 1 << 19  # the most points in a tile
    chunk_elements: int = 1 << 21  # the most values in one array of a chunk
    cache_elements: int = 1 << 18  # the most values in an array that should stay in the CPU's cache
    small_array: int = 4096  # below this many elements, a plain NumPy call is quicker than any shortcut
    large_array: int = 1 << 15  # from this many terms on, it pays to examine the formula and the data first
    cheap_sum: int = 10_000  # a sum that takes fewer nanoseconds is not examined for zeros and ties
    run_length: int = 384  # the most terms that one BLAS call adds; shorter runs give a tighter error bound
    max_looseness: float = 4e5  # beyond this, each point of a tile gets its own error bound; see `Estimate`
    matrix_side: int = 256  # the number of rows and columns from which BLAS runs at full speed
    max_overhang: float = 1.5  # the factor by which an axis may be extended to a multiple of its stride
    min_swap_gain: int = 16  # a transposed convolution sums over pixels, not taps, if that has this many times fewer
    max_kept_weights: int = 9 << 20  # the most weights whose split form a recurrence keeps between time steps


_DEFAULTS = Settings()
_current: ContextVar[Settings] = ContextVar("settings", default=_DEFAULTS)
settings = _current.get  # returns the calling thread's settings


@contextmanager
def using_settings(chosen: Settings) -> Iterator[None]:
    """Make the calling thread use the chosen settings inside a `with` block."""
    token = _current.set(chosen)
    try:
        yield
    finally:
        _current.reset(token)
