"""The collection. A batch is a module or a package here, with a `batch` that its faults are added to."""

from . import first, second, third

BATCHES = [first.batch, second.batch, third.batch]
