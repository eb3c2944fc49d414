"""Reported faults, the two ways to run one, and the batches that they are declared in."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from fault import Fault, name_and_description
from faulty.arrays import Array

from baseline.fixtures.case import Case
from baseline.graph.model import CaseGraph

from .node_view import NodeView, node_views
from .releases import Release
from .reproducer import BuildGraph, reproducer_case
from .triggers import reduction_length

Trigger = Callable[[NodeView], Any]  # true of the nodes in which a fault acts


@dataclass(frozen=True, slots=True)
class OnRelease:
    """A way to run a fault: on a release of the engine that really has it."""

    faulty: Release
    control: Release | None = None  # the nearest release or setting without the fault; None means the correct backend
    also_raises: bool = False  # whether the report says that the fault can also cause an error


@dataclass(frozen=True, slots=True)
class Emulated:
    """A way to run a fault: on the correct backend, with wrong results for the nodes that meet the trigger."""

    wrong_result: Callable[[NodeView], Array] = NodeView.results  # returns a list if the node has several outputs
    stale: bool = False  # whether the node repeats its first result when the built graph is run again
    first_run_is_right: bool = False  # whether the node goes wrong only from the second run on


def zero_outputs(node: NodeView) -> Array:
    """Return zeros for every output. This emulates a report that says when the result is wrong, but not how."""
    outputs = [node.graph.tensors[name] for name in node.raw.outputs]
    return [np.zeros(output.shape, output.data_type) for output in outputs]


def mean_with_float16_sum(node: NodeView) -> Array:
    """Return the node's mean, but infinity wherever the sum behind it overflows float16."""
    total = np.float32(node.result(input=np.float32(node.data()))) * reduction_length(node)
    return np.where(np.isinf(np.float16(total)), np.float16(total), node.result())


def in_xnnpack(release: Release) -> OnRelease:
    """Describe a fault in XNNPACK, LiteRT's default delegate. The control is the same release without XNNPACK."""
    return OnRelease(release, release.with_settings(xnnpack="off"))


def in_optimizer(release: Release, also_raises: bool = False) -> OnRelease:
    """Describe a fault in a release's optimizer. The control is the same release with optimization off."""
    return OnRelease(release, release.with_settings(optimization="none"), also_raises)


@dataclass(frozen=True, slots=True)
class ReportedFault(Fault):
    """A fault that somebody reported in a real engine."""

    batch: str
    report: str  # the GitHub issue or pull request, as owner/repository#number
    trigger: Trigger  # evaluated only for nodes of `operators`
    source: OnRelease | Emulated
    build_graph: BuildGraph  # builds the reproducer's graph

    def is_triggered_by(self, node: NodeView) -> bool:
        """Return whether the fault acts in this node."""
        return node.name in self.operators and bool(self.trigger(node))

    def affected_outputs(self, graph: CaseGraph) -> set[str]:
        """Return the graph's outputs that depend on a node that meets the trigger."""
        affected: set[str] = set()
        with np.errstate(all="ignore"):
            for node in node_views(graph):
                if any(name in affected for _, name in node.raw.operands()) or self.is_triggered_by(node):
                    affected.update(node.raw.outputs)
        return affected.intersection(graph.outputs)

    def reproducer(self) -> Case:
        """Return the small case that was written to detect this fault."""
        return reproducer_case(self.name, self.build_graph)


@dataclass(frozen=True, slots=True)
class Batch:
    """A set of reported faults that were collected together and are scored together. Call it to declare one."""

    name: str
    faults: list[ReportedFault] = field(default_factory=list)

    def __call__(
        self, report: str, source: OnRelease | Emulated, operators: str, trigger: Trigger = lambda node: True
    ) -> Callable[[BuildGraph], BuildGraph]:
        """Return a decorator that adds a fault of the space-separated `operators` to this batch.

        The decorated function builds the reproducer's graph. Its name and docstring become the fault's.
        """

        def declare(build_graph: BuildGraph) -> BuildGraph:
            name, description = name_and_description(build_graph)
            names = frozenset(operators.split())
            self.faults.append(ReportedFault(name, description, names, self.name, report, trigger, source, build_graph))
            return build_graph

        return declare
