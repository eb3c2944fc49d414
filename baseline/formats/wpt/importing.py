"""Importing the conformance tests of a WPT checkout as fixture files."""

import contextlib
import json
import shutil
import subprocess
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any, cast

from ...core.data_types import type_of
from ...fixtures.case import Case, decode_case
from ...fixtures.writing import check_replaceable, write_fixture
from ...support.errors import InputError
from .outcome import Outcome

_TESTS = Path("webnn", "conformance_tests")
_RENAMED_OPTIONS = {"roundingType": "outputShapeRounding"}
_EXACT = {"metricType": "ULP", "value": 0}

Ask = Callable[[Mapping[str, Any]], dict[str, Any]]


def import_checkout(checkout: Path, out: Path) -> Outcome:
    """Write a fixture file in `out` for each conformance file of a WPT checkout, by running its JavaScript."""
    sources = sorted((checkout / _TESTS).glob("*.any.js"))
    if not sources:
        raise InputError(f"{checkout}: not a WPT checkout, as it has no {_TESTS.as_posix()}/*.any.js")
    targets = [out / (source.name.removesuffix(".any.js").removesuffix(".https") + ".json") for source in sources]
    for target in targets:
        check_replaceable(target, {})
    outcome, names = Outcome(), Counter[str]()
    with _evaluator(checkout) as ask:
        for source, target in zip(sources, targets):
            if cases := list(_convert_file(source, ask, names, outcome)):
                provenance = {
                    "source": f"web-platform-tests {(_TESTS / source.name).as_posix()}",
                    "license": "the work of the web-platform-tests contributors, under the checkout's LICENSE.md",
                }
                outcome.cases += write_fixture(target, cases, provenance)
                outcome.files += 1
    return outcome


def _convert_file(source: Path, ask: Ask, names: Counter[str], outcome: Outcome) -> Iterator[dict[str, Any]]:
    """Yield the cases of one WPT file, and note skipped and invalid ones in `outcome`.

    `names` counts the names so far, so that a repeated name can be numbered.
    """
    reply = ask({"file": str(source.resolve())})
    if not reply.get("tests"):
        outcome.skipped.append((source.name, reply.get("problem", "it gives no graphs to webnn_conformance_test")))
        return
    decoded: list[Case | InputError] = []
    for test in reply["tests"]:
        name = str(test.get("name") or source.name)
        names[name] += 1
        test["name"] = name if names[name] == 1 else f"{name} ({names[name]})"
        _modernize(test)
        try:
            decoded.append(decode_case(test))
        except InputError as error:
            decoded.append(error)
    tolerances = ask({"operands": [_descriptors(case) if isinstance(case, Case) else {} for case in decoded]})
    for test, case, tolerance in zip(reply["tests"], decoded, tolerances["tolerances"]):
        stated = tolerance.get("value") is not None
        if isinstance(case, InputError):
            outcome.outside_spec.append((test["name"], str(case)))
        elif not stated and ("problem" in tolerance or _has_float_output(case)):
            problem = f"threw {tolerance['problem']}" if "problem" in tolerance else "gives no value"
            outcome.skipped.append((test["name"], f"its tolerance function {problem}"))
            continue
        yield test | {"tolerance": tolerance if stated else _EXACT}


def _modernize(test: Any) -> None:
    """Update a test in place to today's option names, and drop the holes in its lists of arguments."""
    with contextlib.suppress(AttributeError, KeyError, TypeError):  # decoding says what is wrong with such a test
        for node in test["graph"]["operators"]:
            node["arguments"] = [item for item in node["arguments"] if item is not None]  # a stray comma leaves a hole
            for argument in node["arguments"]:
                if "options" in argument:
                    argument["options"] = {_RENAMED_OPTIONS.get(k, k): v for k, v in argument["options"].items()}


def _descriptors(case: Case) -> dict[str, Any]:
    """Return the data type and shape of each computed operand, which WPT's tolerance functions read."""
    computed = {name: case.graph.tensors[name] for node in case.graph.nodes for name in node.outputs}
    return {name: {"dataType": tensor.data_type, "shape": tensor.shape} for name, tensor in computed.items()}


def _has_float_output(case: Case) -> bool:
    return any(type_of(expected.values).is_float for expected in (case.expected or {}).values())


@contextlib.contextmanager
def _evaluator(checkout: Path) -> Iterator[Ask]:
    """Start evaluate.mjs in Node.js, and yield a function that sends it a request and returns the reply."""
    node = shutil.which("node")
    if node is None:
        raise InputError("importing WPT tests needs Node.js, which is not on PATH")
    argv = [node, str(Path(__file__).with_name("evaluate.mjs")), str(checkout.resolve())]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        requests, replies = cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)

        def ask(request: Mapping[str, Any]) -> dict[str, Any]:
            try:
                requests.write(json.dumps(request).encode() + b"\n")
                requests.flush()
                return dict(json.loads(replies.readline()))
            except (OSError, ValueError):
                raise InputError(f"Node stopped while evaluating {request.get('file', 'tolerances')}") from None

        try:
            yield ask
        finally:
            process.kill()
