"""The description of one case of the large suite."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ...fixtures.case import Case
from ..drafts import graph_case
from .net import Net, Precision


@dataclass(frozen=True, slots=True)
class Design:
    """A large case that is not built yet. Its name and operators are known without building it."""

    about: str  # the last part of the name
    calls: Iterable[str]  # the operators that `build` calls, the main one first
    build: Callable[[Net], object]
    precision: Precision
    layout: str = ""

    @property
    def operators(self) -> tuple[str, ...]:
        """The graph's operators, with those that its quantization adds."""
        added = {"dequantizeLinear": self.precision.weights, "quantizeLinear": self.precision.activations}
        return tuple(dict.fromkeys((*self.calls, *(name for name, data_type in added.items() if data_type))))

    @property
    def name(self) -> str:
        """The case's name, such as "conv2d float16 nhwc large: ResNet stem"."""
        return " ".join(filter(None, (self.operators[0], self.precision.name, self.layout, "large:", self.about)))

    def net(self, seed: int) -> Net:
        """Build the graph and its inputs, without computing the outputs."""
        net = Net(f"{seed} {self.name}", self.precision, self.layout)
        self.build(net)
        return net

    def case(self, seed: int) -> Case:
        """Build the graph, and compute its expected outputs."""
        net = self.net(seed)
        return graph_case(self.name, net.graph(), ["large"], net.advisory, net.tolerance)
