"""Searching the suites for a case that detects each reported fault."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from baseline.failures.verdict import Status
from baseline.fixtures.planned import Planned

from .detector import Detector
from .registry import ReportedFault


class Detection(NamedTuple):
    """A case that detects a fault, and whether its status is `fail` or `differs`."""

    suite: str
    case: str
    status: Status


Detections = Mapping[str, Sequence[Detection]]  # keyed by the fault's name; a survivor has none


def detections(
    detector: Detector, faults: Sequence[ReportedFault], suites: Mapping[str, Iterable[Planned]]
) -> Detections:
    """Run the suites in order, and return each fault's detections in the first suite that detects it.

    These are the first `fail`, and the first `differs` if one came before it. Large cases are slow to generate, so a
    case is generated only if it uses an operator of a fault that is still being searched for.
    """
    found: dict[str, list[Detection]] = {fault.name: [] for fault in faults}
    for suite, plan in suites.items():
        survivors = [fault for fault in faults if not found[fault.name]]
        for planned in plan:
            if wanted := list(_faults_to_try(survivors, found, planned)):
                case = planned.make()
                for fault in wanted:
                    status = detector.detect(fault, case)
                    if status is Status.FAIL or (status and not found[fault.name]):
                        found[fault.name].append(Detection(suite, case.name, status))
    return found


def _faults_to_try(faults: Iterable[ReportedFault], found: Detections, planned: Planned) -> Iterator[ReportedFault]:
    """Yield the faults that have no `fail` yet and share an operator with the planned case."""
    for fault in faults:
        failed = any(detection.status is Status.FAIL for detection in found[fault.name])
        if not failed and not fault.operators.isdisjoint(planned.operator_names):
            yield fault
