"""What a reported fault is, and how one is added to a batch."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from faulty.arrays import Array

from baseline.fixtures.case import Case
from baseline.graph.model import CaseGraph

from .releases import Release
from .site import Site, sites
from .triggers import terms
from .witness import Script, witness_case


@dataclass(frozen=True, slots=True)
class Reproduced:
    """A release that has the fault."""

    faulty: Release
    mended: Release | None = None  # the nearest release or setting without it; with None, only lone calls count
    also_raises: bool = False  # whether the report says that the same cause can end in an error


@dataclass(frozen=True, slots=True)
class Emulated:
    """The sound backend, but for the calls that have the trigger."""

    wrong: Callable[[Site], Array] = Site.results  # what such a call gives; a list if it has several outputs
    stale: bool = False  # whether such a call keeps its first result, when the built graph is run again
    spares_first_run: bool = False  # whether it is right until the built graph is run again


def unwritten(site: Site) -> Array:
    """For a report that says when the output is wrong, but not how."""
    outputs = [site.graph.tensors[name] for name in site.node.outputs]
    return [np.zeros(output.shape, output.data_type) for output in outputs]


def mean_of_half_sum(site: Site) -> Array:
    total = np.float32(site.result(input=np.float32(site.data()))) * terms(site)
    return np.where(np.isinf(np.float16(total)), np.float16(total), site.result())


def on_xnnpack(release: Release) -> Reproduced:
    """A fault of LiteRT's default delegate."""
    return Reproduced(release, release.having(xnnpack="off"))


def unoptimized(release: Release, also_raises: bool = False) -> Reproduced:
    """A fault of ONNX Runtime's optimizer."""
    return Reproduced(release, release.having(optimization="none"), also_raises)


@dataclass(frozen=True, slots=True)
class Fault:
    batch: str
    report: str  # owner/repository#number, on GitHub
    name: str
    description: str
    operators: frozenset[str]
    trigger: Callable[[Site], Any]  # asked of each call of those operators
    source: Reproduced | Emulated
    script: Script

    def strikes(self, site: Site) -> bool:
        return site.name in self.operators and bool(self.trigger(site))

    def reach(self, graph: CaseGraph) -> set[str]:
        """The outputs that depend on a call with the trigger."""
        reached: set[str] = set()
        with np.errstate(all="ignore"):
            for site in sites(graph):
                if any(name in reached for _, name in site.node.operands()) or self.strikes(site):
                    reached.update(site.node.outputs)
        return reached.intersection(graph.outputs)

    def witness(self) -> Case:
        return witness_case(self.name, self.script)


@dataclass(frozen=True, slots=True)
class Batch:
    """Reports that were collected together, and are scored together."""

    name: str
    faults: list[Fault] = field(default_factory=list)

    def __call__(
        self, report: str, source: Reproduced | Emulated, at: str, when: Callable[[Site], Any] = lambda site: True
    ) -> Callable[[Script], Script]:
        """Decorates the function that builds the witness. Its name and docstring become the fault's."""

        def add(script: Script) -> Script:
            name, operators = script.__name__.replace("_", "-"), frozenset(at.split())
            self.faults.append(Fault(self.name, report, name, script.__doc__ or "", operators, when, source, script))
            return script

        return add
