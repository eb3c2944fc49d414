"""The generators of the core, full and large test suites. `suite.py` is the entry point."""

SUITES = ("core", "full", "large")
