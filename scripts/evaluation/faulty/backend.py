"""The backend: validate, rewrite, then run one kernel for each step."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from baseline.backends import Backend, CaseGraph, Unavailable
from baseline.backends.interface import check_setting

from .arrays import Array, widen
from .call import Call
from .faults import FAULTS
from .front_end import build
from .kernels import KERNELS
from .optimizer import optimize
from .program import Instruction, Program
from .sums import ORDERS
from .transforms import TRANSFORMS


class Float32Backend(Backend):
    """Correct unless `fault` names one of FAULTS. With fuse="on" it also optimizes, legally."""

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
        return {"name": "float32", "version": f"NumPy {np.__version__}", "settings": self.settings}

    def run(self, graph: CaseGraph) -> dict[str, Array]:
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
        call = self._call(program, step, values)
        faulty = self.fault.kernel if self.fault and step.name in self.fault.operators else None
        results = (faulty or KERNELS[step.name])(call)
        stored = call.output_dtype
        if self.fuses and stored == np.float16 and step.name != "cast":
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
