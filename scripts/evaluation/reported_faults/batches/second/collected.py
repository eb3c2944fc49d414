"""The batch to which this package's modules add their faults."""

from ...registry import Batch

batch = Batch("second")
