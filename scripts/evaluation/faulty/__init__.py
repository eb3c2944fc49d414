"""A float32 WebNN backend that shares no formula with the reference, and faults to seed into it."""

from .backend import Float32Backend
from .faults import FAULTS, Fault
from .sums import ORDERS
from .transforms import TRANSFORMS, takes

__all__ = ["FAULTS", "ORDERS", "TRANSFORMS", "Fault", "Float32Backend", "takes"]
