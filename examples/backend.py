"""A small backend that speaks the line protocol, using only the standard library.

    baseline validate --command "python examples/backend.py" --op gather --op where

It runs `gather` and `where`, which only move values, so it never has to decode a number other than an index.
"""

import itertools
import json
import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass
class Tensor:
    """A tensor whose values are a flat list in row-major order, as they came in the JSON."""

    data_type: str
    shape: list[int]
    data: list[Any]

    def at(self, location: Sequence[int]) -> Any:
        """Return the value at a location. The location may be in a larger shape that this tensor broadcasts to."""
        index = 0
        for coordinate, size in zip(location[len(location) - len(self.shape) :], self.shape):
            index = index * size + (coordinate if size > 1 else 0)
        return self.data[index]


def tabulate(data_type: str, shape: list[int], element: Callable[[tuple[int, ...]], Any]) -> Tensor:
    """Return the tensor whose value at each location is `element(location)`."""
    return Tensor(data_type, shape, [element(location) for location in itertools.product(*map(range, shape))])


def gather(input: Tensor, indices: Tensor, axis: int = 0) -> Tensor:
    """Compute WebNN's gather. Indices are clamped, and negative ones count from the end."""
    if indices.data_type not in ("int32", "uint32", "int64") or not 0 <= axis < len(input.shape):
        raise TypeError("gather needs integer indices and an axis below the rank")
    size, end = input.shape[axis], axis + len(indices.shape)

    def element(location: tuple[int, ...]) -> Any:
        index = min(max(int(indices.at(location[axis:end])), -size), size - 1)  # int64 arrives as a string
        return input.at((*location[:axis], index % size, *location[end:]))

    return tabulate(input.data_type, input.shape[:axis] + indices.shape + input.shape[axis + 1 :], element)


def where(condition: Tensor, yes: Tensor, no: Tensor) -> Tensor:
    """Compute WebNN's where, which broadcasts its three operands together."""
    columns = list(itertools.zip_longest(condition.shape[::-1], yes.shape[::-1], no.shape[::-1], fillvalue=1))
    if condition.data_type != "uint8" or yes.data_type != no.data_type or any(len({*c} - {1}) > 1 for c in columns):
        raise TypeError("where needs a uint8 condition, values of one type, and shapes that broadcast")
    shape = [max(column) for column in reversed(columns)]
    return tabulate(yes.data_type, shape, lambda location: (yes if condition.at(location) else no).at(location))


OPERATORS: dict[str, Callable[..., Tensor]] = {"gather": gather, "where": where}


def decode(tensor: dict[str, Any]) -> Tensor:
    """Return a request's tensor as a Tensor."""
    shape, data = tensor["descriptor"]["shape"], tensor["data"]
    filled = data if isinstance(data, list) else [data] * math.prod(shape)  # a single value fills the tensor
    return Tensor(tensor["descriptor"]["dataType"], shape, filled)


def encode(tensor: Tensor) -> dict[str, Any]:
    """Return a Tensor in the form that a reply needs."""
    return {"descriptor": {"dataType": tensor.data_type, "shape": tensor.shape}, "data": tensor.data}


def answer(graph: dict[str, Any]) -> dict[str, Any]:
    """Return the reply to a graph: its outputs, a TypeError if it is invalid, or why it is not supported."""
    for operator in graph["operators"]:
        if operator["name"] not in OPERATORS:
            return {"unsupported": f"no kernel for {operator['name']}"}
    tensors = {name: decode(tensor) for name, tensor in graph["inputs"].items()}
    for operator in graph["operators"]:
        arguments = {key: value for argument in operator["arguments"] for key, value in argument.items()}
        options = {key: value for key, value in arguments.pop("options", {}).items() if key != "label"}
        try:
            result = OPERATORS[operator["name"]](*(tensors[name] for name in arguments.values()), **options)
        except TypeError as error:
            return {"error": {"type": "TypeError", "message": str(error)}}
        tensors[operator["outputs"]] = result
    return {"outputs": {name: encode(tensors[name]) for name in graph["outputs"]}}


if __name__ == "__main__":
    print(json.dumps({"engine": {"name": "example", "version": "1"}}), flush=True)  # optional
    for line in sys.stdin:
        request = json.loads(line)
        print(json.dumps({"id": request["id"], **answer(request["graph"])}), flush=True)
