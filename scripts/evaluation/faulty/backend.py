"""The backend class, which validates a graph, optionally optimizes it, and runs one kernel for each node."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from baseline.backends import Backend, CaseGraph, Unavailable
from baseline.backends.interface import check_setting

from .arrays import Array, is_narrow, widen
from .call import Call
from .faults import FAULTS
from .front_end import build
from .kernels import KERNELS
from .optimizer import optimize
from .program import Instruction, Program
from .sums import ORDERS
from .transforms import TRANSFORMS


class Float32Backend(Backend):
    """A backend that computes in float32. It is correct unless `fault` names a seeded fault.

    The other settings choose among correct implementations. `order` is the order of summation. fuse="on" folds
    constants and keeps 16-bit intermediates in float32. `convolution` selects a Winograd or FFT algorithm.
    accumulator="own" sums a 16-bit type in that type. peephole="new" makes the LSTM output gate read the updated cell
    state, as ONNX does.
    """

    def __init__(
        self,
        order: str = "forward",
        fault: str = "",
        fuse: str = "off",
        convolution: str = "direct",
        accumulator: str = "float32",
        peephole: str = "old",
    ) -> None:
        if fault and fault not in FAULTS:
            raise Unavailable(f"fault={fault} is not a seeded fault")
        self.order = check_setting("order", order, ORDERS)
        self.fuses = check_setting("fuse", fuse, ("off", "on")) == "on"
        self.fault = FAULTS.get(fault)
        self.convolution = check_setting("convolution", convolution, ("direct", *TRANSFORMS))
        self.narrow_sums = check_setting("accumulator", accumulator, ("float32", "own")) == "own"
        self.peephole = check_setting("peephole", peephole, ("old", "new"))
        self.settings = {"order": order, "fault": fault, "fuse": fuse}
        self.settings |= {"convolution": convolution, "accumulator": accumulator, "peephole": peephole}

    def describe(self) -> Mapping[str, Any]:
        """Return the backend's name, version and settings, for reports."""
        return {"name": "float32", "version": f"NumPy {np.__version__}", "settings": self.settings}

    def run(self, graph: CaseGraph) -> dict[str, Array]:
        """Return the graph's outputs by name. Raise TypeError if the graph is invalid."""
        with np.errstate(all="ignore"):
            program = build(graph, self.fault.missing_rule if self.fault else None)
            if self.fault and self.fault.rewrite:
                self.fault.rewrite(program)
            if self.fuses:
                optimize(program)
            values = {name: widen(array) for name, array in program.values.items()}
            for step in program.steps:
                values.update(self._run_step(program, step, values))
            return {
                name: values[source].astype(program.descriptors[name].dtype) for name, source in program.outputs.items()
            }

    def _run_step(self, program: Program, step: Instruction, values: Mapping[str, Array]) -> dict[str, Array]:
        """Run one instruction's kernel, and return its outputs rounded to the type in which they are stored."""
        call = self._call(program, step, values)
        faulty = self.fault.kernel if self.fault and step.name in self.fault.operators else None
        results = (faulty or KERNELS[step.name])(call)
        stored = call.output_dtype
        if self.fuses and is_narrow(stored) and step.name != "cast":
            stored = np.dtype(np.float32)
        return {
            name: widen(np.asarray(result).astype(stored, copy=False))
            for name, result in zip(step.outputs, results if isinstance(results, list) else [results])
        }

    def _call(self, program: Program, step: Instruction, values: Mapping[str, Array]) -> Call:
        arguments: dict[str, Any] = {}
        constants = []
        for parameter, operand in step.operands.items():
            if isinstance(operand, list):
                arguments[parameter] = [values[name] for name in operand]
                continue
            arguments[parameter] = None if operand is None else values[operand]
            if operand in program.constants:
                constants.append(parameter)
        first, output = program.descriptors[step.reads[0]], program.descriptors[step.outputs[0]]
        methods = self.order, self.narrow_sums, self.convolution, self.peephole
        return Call(step.name, arguments | step.options, constants, first.dtype, output.dtype, output.shape, *methods)
