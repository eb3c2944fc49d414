"""The correct backend, run in an emulated arithmetic that errs as far as WGSL, TF32, float16 or bfloat16 allows.

Software adapters divide exactly, and few machines have TF32 or bfloat16, so only an emulation reaches these limits.
The figures are written out here, and are not taken from the bounds that they test.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from baseline.backends.interface import check_setting

from .arrays import Array
from .backend import Float32Backend
from .call import Call
from .kernels import KERNELS
from .program import Instruction, Program

DIRECTIONS = ("up", "down", "outward", "inward", "random")
_DOT_PRODUCTS = ("matmul", "gemm", "conv2d", "convTranspose2d", "gru", "gruCell", "lstm", "lstmCell")
_INDETERMINATE = -88.0  # what a shader holds in place of an infinity or a NaN
_ERF_COEFFICIENTS = (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592)  # Abramowitz, Stegun 7.1.26


@dataclass(frozen=True)
class Machine:
    """A float format, with the way in which each step of a kernel errs."""

    bits: int  # of the significand, without the leading one
    min_exponent: int  # of the normal numbers; smaller ones are flushed to zero
    direction: Callable[[Array], Array] | None  # gives 1 or -1 for each element; None rounds to the nearest value
    is_shader: bool = False
    factor_bits: int = 23  # of the factors of a dot product

    def ulp(self, x: Array, bits: int | None = None) -> Array:
        """Return the distance between the two numbers of the format around `x`."""
        return np.ldexp(1.0, np.frexp(np.maximum(abs(x), 2.0**self.min_exponent))[1] - 1 - (bits or self.bits))

    def result(self, exact: Array, ulps: Array = 0, absolute: Array = 0) -> Array:
        """Return the number of the format farthest from `exact` within the error. With no error, round it."""
        exact = np.asarray(exact, np.float64)
        if self.direction is None:
            value = np.rint(exact / self.ulp(exact)) * self.ulp(exact)
        else:
            sign, error = self.direction(exact), np.maximum(ulps * self.ulp(exact), absolute)
            target = sign * exact + error
            steps = target / self.ulp(target)
            value = sign * np.where(error > 0, np.floor(steps), np.ceil(steps)) * self.ulp(target)
        value = np.where(abs(value) < 2.0**self.min_exponent, value * 0, value)
        value = np.where(abs(value) >= 2.0 ** (2 - self.min_exponent), value * np.inf, value)
        value = np.where(np.isfinite(exact), value, exact)
        return np.where(np.isfinite(value) | (not self.is_shader), value, _INDETERMINATE)

    def divide(self, a: Array, b: Array) -> Array:
        return self.result(a / b, 2.5 * self.is_shader * (a != 0))

    def exp(self, x: Array, function: Callable[[Array], Array] = np.exp) -> Array:
        underflows = function(x) < 2.0 ** (self.min_exponent - self.bits)  # where ULP would count for nothing
        return self.result(
            np.where(underflows, 0, function(x)), ~underflows * ((3 if self.bits == 23 else 1) + 2 * abs(x))
        )

    def log(self, x: Array, function: Callable[[Array], Array] = np.log) -> Array:
        is_near_one = (x >= 0.5) & (x <= 2)
        return self.result(function(x), 3 * ~is_near_one, is_near_one * (2.0**-21 if self.bits == 23 else 2.0**-7))

    def sine(self, x: Array, function: Callable[[Array], Array]) -> Array:
        close = self.result(function(x), 0, 2.0**-11 if self.bits == 23 else 2.0**-7)
        return np.where(abs(x) <= math.pi, close, _INDETERMINATE)

    def sqrt(self, x: Array) -> Array:
        return np.where(x == 0, 0, self.divide(np.float64(1), self.result(1 / np.sqrt(x), 2)))

    def tanh(self, x: Array) -> Array:
        if self.bits == 23:
            return self.result(np.tanh(x), 0, 1e-5)
        rising, falling = (self.exp(sign * np.clip(x, -5, 5)) for sign in (1, -1))
        return self.divide(self.result(rising - falling), self.result(rising + falling))

    def power(self, a: Array, b: Array) -> Array:
        """Return `a ** b` from `exp2` and `log2`, as a kernel does that handles zero and negative bases itself."""
        size = self.exp(self.result(b * self.log(abs(a), np.log2)), np.exp2)
        return np.where((a == 0) | ~np.isfinite(a**b), self.result(a**b), np.copysign(size, a**b))

    def built_ins(self) -> dict[np.ufunc, Callable[..., Array]]:
        """Return the NumPy functions that a shader computes in its own way."""
        return {
            np.divide: self.divide,
            np.reciprocal: lambda x: self.divide(np.float64(1), x),
            np.sqrt: self.sqrt,
            np.exp: self.exp,
            np.expm1: lambda x: self.result(self.exp(x) - 1),
            np.log: self.log,
            np.log1p: lambda x: self.log(self.result(1 + x)),
            np.sin: lambda x: self.sine(x, np.sin),
            np.cos: lambda x: self.sine(x, np.cos),
            np.tan: lambda x: self.divide(self.sine(x, np.sin), self.sine(x, np.cos)),
            np.tanh: self.tanh,
            np.power: self.power,
        }


class Emulated(np.ndarray[Any, Any]):
    """A float32 array on which every NumPy operation errs as `machine` does."""

    machine: Machine  # of the kernel that is running

    def __array_ufunc__(self, ufunc: np.ufunc, method: Any, *inputs: Any, **options: Any) -> Any:
        machine, plain = self.machine, [_unwrapped(x) for x in inputs]
        if method == "accumulate":
            terms = np.moveaxis(_wrapped(plain[0]), -1, 0)
            sums = [terms[0, ...]]
            for index in range(1, len(terms)):
                sums.append(ufunc(sums[-1], terms[index, ...]))
            return np.stack(sums, -1)
        target = options.pop("out", (None,))[0]
        is_product = target is not None and ufunc is np.multiply  # only `sums.dot` multiplies into an array
        if method != "__call__":  # a maximum, a minimum or a count, which are exact
            return _wrapped(getattr(ufunc, method)(*plain, **options))
        wide = [np.asarray(x, np.float64) for x in plain]
        if is_product:
            wide = [np.trunc(x / (ulp := machine.ulp(x, machine.factor_bits))) * ulp for x in wide]
        if machine.is_shader and (built_in := machine.built_ins().get(ufunc)):
            value = built_in(*wide)
        elif (value := np.asarray(ufunc(*wide))).dtype == np.float64:
            value = machine.result(value)
        else:
            return value
        if target is not None:
            np.copyto(_unwrapped(target), value, where=options.get("where", True))
        return _wrapped(value.astype(np.float32) if target is None else target)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        return _wrapped(function(*_unwrapped(arguments), **options))

    def __getitem__(self, index: Any) -> Any:
        return _wrapped(_unwrapped(self)[_unwrapped(index)])

    def astype(self, dtype: Any, *arguments: Any, **options: Any) -> Any:
        return _wrapped(_unwrapped(self).astype(dtype, *arguments, **options))


def _unwrapped(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_unwrapped, value))
    return value.view(np.ndarray) if isinstance(value, Emulated) else value


def _wrapped(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_wrapped, value))
    return np.asarray(value).view(Emulated) if getattr(value, "dtype", None) == np.float32 else value


def _erf(x: Array) -> Array:
    """Return the polynomial approximation that shaders use, since WGSL has no `erf`."""
    size = np.minimum(abs(x), 10)
    t, polynomial = 1 / (1 + 0.3275911 * size), 0
    for coefficient in _ERF_COEFFICIENTS:
        polynomial = (polynomial + coefficient) * t
    return np.sign(x) * (1 - polynomial * np.exp(-size * size))


_SHADER_KERNELS: dict[str, Callable[[Call], Array]] = {
    "erf": lambda op: _erf(op.input),
    "gelu": lambda op: 0.5 * op.input * (1 + _erf(op.input * math.sqrt(0.5))),
}


class EmulatedBackend(Float32Backend):
    """`Float32Backend` in the emulated `arithmetic`. Each step that need not round to nearest errs in `direction`."""

    def __init__(self, arithmetic: str = "wgsl", direction: str = "random") -> None:
        super().__init__()
        self.arithmetic = check_setting("arithmetic", arithmetic, ("wgsl", "tf32", "float16", "bfloat16"))
        self.settings = {"direction": check_setting("direction", direction, DIRECTIONS)}

    def _direction(self, x: Array) -> Array:
        # A function of the value, since a GPU gives the same result for the same argument.
        scrambled = (np.asarray(x).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(63)) * 2.0 - 1
        outward = np.copysign(1, x)
        signs = {"up": 1, "down": -1, "outward": outward, "inward": -outward, "random": scrambled}
        return signs[self.settings["direction"]]

    def _machine(self, dtype: np.dtype[Any]) -> Machine:
        """Return the machine that stores tensors of a data type."""
        bits, min_exponent = (10, -14) if dtype == np.float16 or self.arithmetic == "float16" else (23, -126)
        if self.arithmetic == "bfloat16":
            return Machine(7, -126, None)
        if self.arithmetic == "wgsl":
            return Machine(bits, min_exponent, self._direction, is_shader=True)
        return Machine(bits, min_exponent, None)

    def _run_step(self, program: Program, step: Instruction, values: Mapping[str, Array]) -> dict[str, Array]:
        """Run one kernel with every float operand, step and result in the emulated arithmetic."""

        def stored(name: str, array: Array) -> Array:
            dtype = program.descriptors[name].dtype
            if dtype.kind != "f":
                return np.asarray(array).astype(dtype)
            return self._machine(dtype).result(_unwrapped(array)).astype(np.float32)

        call = self._call(program, step, {name: _wrapped(stored(name, values[name])) for name in step.reads})
        machine = self._machine(call.dtype if call.dtype.kind == "f" else call.output_dtype)
        if self.arithmetic == "bfloat16":  # its kernels compute in float32
            machine = Machine(23, -126, None)
        elif self.arithmetic == "tf32" and machine.bits == 23 and step.name in _DOT_PRODUCTS:
            machine = replace(machine, direction=self._direction, factor_bits=10)
        if step.name == "cropAndResize":  # in any arithmetic, a kernel must choose the right pixels
            machine = Machine(23, -126, None)
        Emulated.machine = machine
        results = (KERNELS | _SHADER_KERNELS if machine.is_shader else KERNELS)[step.name](call)
        results = results if isinstance(results, list) else [results]
        return {name: stored(name, result) for name, result in zip(step.outputs, results)}
