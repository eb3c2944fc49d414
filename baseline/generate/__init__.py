"""The generators of the core, full, graphs and large test suites. `suite.py` is the entry point."""

SUITES = ("core", "full", "graphs", "large")
