"""Running sums: as a plain formula for the literal loop, and in linear time for the grid."""

from functools import partial

import numpy as np

from .data_types import Array, Values, is_float, narrow, wide
from .definition import Definition, Scan
from .fast.exact import ExactSum
from .fold import sum_over
from .location import Location, block_coordinates, block_shape, blocks, replace


def scan_definition(scan: Scan) -> Definition:
    def element(at: Location) -> Values:
        first, last = (at[scan.axis], scan.shape[scan.axis] - 1) if scan.from_end else (0, at[scan.axis])
        return sum_over(at, [last - first + 1], lambda k: scan.term(replace(at, scan.axis, first + k[0])))

    return Definition(scan.data_type, scan.shape, element)


def scan_in_blocks(scan: Scan, most: int) -> Array:
    output = np.empty(scan.shape, scan.data_type)
    axis, length = scan.axis, scan.shape[scan.axis]
    in_scan_order = np.flip(output, axis) if scan.from_end else output
    for lanes in blocks(replace(scan.shape, axis, 1), max(1, most // length)):
        exact, whole = ExactSum(), np.zeros((), scan.data_type)
        for start in range(0, length, most):  # more than once only for a single lane
            block = replace(lanes, axis, slice(start, min(start + most, length)))
            at = block_coordinates(block)
            at = replace(at, axis, length - 1 - at[axis]) if scan.from_end else at
            terms = np.broadcast_to(scan.term(at), block_shape(block))
            if is_float(scan.data_type):
                exact.add_terms(wide(terms), (axis,), partial(np.cumsum, axis=axis))
                in_scan_order[block] = narrow(exact.rounded(to_odd=scan.data_type != "float64"), scan.data_type)
                exact.parts, exact.non_finite = [_last(part) for part in exact.parts], _last(exact.non_finite)
            else:
                in_scan_order[block] = whole + np.cumsum(terms, axis, scan.data_type)
                whole = _last(in_scan_order[block])
    return output


def _last(values: Values) -> Values:
    return np.asarray(values).flat[-1]
