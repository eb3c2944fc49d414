"""Running suites on the faults, until each is caught."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from baseline.failures.verdict import Status
from baseline.fixtures.planned import Planned

from .bench import Bench
from .fault import Fault


class Catch(NamedTuple):
    suite: str
    case: str
    status: Status


def catches(bench: Bench, faults: Sequence[Fault], suites: Mapping[str, Iterable[Planned]]) -> dict[str, list[Catch]]:
    """By fault, in the first suite that catches it: its first `differs`, if that came earlier, and its first `fail`.

    A case is made at most once, and only if it has an operator of a fault that is still sought.
    """
    found: dict[str, list[Catch]] = {fault.name: [] for fault in faults}
    for suite, plan in suites.items():
        missed = [fault for fault in faults if not found[fault.name]]
        for planned in plan:
            if wanted := list(_concerned(missed, found, planned)):
                case = planned.make()
                for fault in wanted:
                    status = bench.catch(fault, case)
                    if status is Status.FAIL or (status and not found[fault.name]):
                        found[fault.name].append(Catch(suite, case.name, status))
    return found


def _concerned(faults: Iterable[Fault], found: Mapping[str, list[Catch]], planned: Planned) -> Iterator[Fault]:
    for fault in faults:
        failed = any(catch.status is Status.FAIL for catch in found[fault.name])
        if not failed and not fault.operators.isdisjoint(planned.operator_names):
            yield fault
