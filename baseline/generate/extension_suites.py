"""The names of the suites of the extension floats. It imports no generator, so that reading it takes no time."""

from collections.abc import Collection

from ..core.data_types import EXTENSION_FLOATS, TYPES

# For each suite: its data type, and whether its cases are large.
EXTENSION_SUITES = {
    **{name: (name, False) for name in EXTENSION_FLOATS},
    **{f"{name}-large": (name, True) for name in EXTENSION_FLOATS if TYPES[name].is_arithmetic_float},
}


def suites_of_types(data_types: Collection[str], beside: Collection[str]) -> list[str]:
    """Return the suites of these types that go with the suites `beside`: small ones with core, and large with large."""
    wanted = {False: "core" in beside or "full" in beside, True: "large" in beside}
    return [suite for suite, (name, is_large) in EXTENSION_SUITES.items() if name in data_types and wanted[is_large]]


def is_large_suite(suite: str) -> bool:
    """Return whether a suite's cases have large tensors."""
    return suite == "large" or EXTENSION_SUITES.get(suite, ("", False))[1]
