"""A WebNN backend in float32 NumPy, with seeded faults that can be switched on one at a time.

With no fault switched on, it is a correct backend. It shares no formula with the reference.
"""

from .backend import Float32Backend
from .faults import FAULTS, SeededFault
from .sums import ORDERS
from .transforms import TRANSFORMS, transform_applies

__all__ = ["FAULTS", "ORDERS", "TRANSFORMS", "Float32Backend", "SeededFault", "transform_applies"]
