"""The generators of the core, full, graphs and large test suites. `suite.py` is the entry point."""

from .extension_suites import EXTENSION_SUITES

SUITES = ("core", "full", "graphs", "large", *EXTENSION_SUITES)
