"""From a way of building a graph to a named case."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ...accuracy.allowance import Expected
from ...accuracy.expected import track
from ...accuracy.profile import CAREFUL, PERMITTED
from ...fixtures.case import Case, Level
from ...fixtures.making import tracked_case
from .forms import Form
from .net import Net

_TAGS = ("large",)


@dataclass(frozen=True, slots=True)
class Design:
    about: str
    calls: Iterable[str]  # the operators that `build` calls, the main one first
    build: Callable[[Net], object]
    form: Form
    layout: str = ""

    @property
    def operators(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.calls, *self.form.operators)))

    @property
    def name(self) -> str:
        return " ".join(filter(None, (self.operators[0], self.form.name, self.layout, "large:", self.about)))

    def net(self, seed: int) -> Net:
        net = Net(f"{seed} {self.name}", self.form, self.layout)
        self.build(net)
        return net

    def case(self, seed: int) -> Case:
        net = self.net(seed)
        graph = net.graph()
        if net.tolerance:
            expected = {name: Expected(values) for name, values in graph.reference_outputs().items()}
            return Case(self.name, graph, expected, net.tolerance, Level.ADVISORY, _TAGS, net.advisory)
        tracker = track(graph, tight=bool(net.advisory), profile=CAREFUL if net.advisory else PERMITTED)
        return tracked_case(self.name, graph, tracker, net.advisory, _TAGS)
