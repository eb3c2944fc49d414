"""Writing a standalone HTML page that runs cases on an engine and shows whether the last one gives its result."""

import html
from collections.abc import Callable, Iterable, Sequence
from importlib.resources import files
from typing import Any

from ...accuracy.allowance import Expected
from ...core.data_types import Array, type_of
from ...fixtures.binary import to_stored
from ...fixtures.case import Case
from ...formats.javascript import Code, elements, literal


def page_source(
    cases: Sequence[Case],
    instructions: str,
    setup: Iterable[str],
    statements: Callable[[Case], Iterable[str]],
    head: str = "",
) -> str:
    """Return a page that runs the cases in order, and shows MATCHES, DIFFERS or NOT RUN for the last one.

    Args:
        cases: The cases. Errors in all but the last are ignored.
        instructions: Plain text that says how to open the page.
        setup: JavaScript statements that start the engine. The cases see their variables.
        statements: Gives the body of an async function that runs a case. For each run, the list that it returns has
            `{dataType, shape, data}` by output name. It may throw `new NotRun(reason)`.
        head: HTML that loads the engine.
    """
    *earlier, last = cases
    names = [Code(f"earlier{i}") for i in range(len(earlier))]
    lines = list(setup)
    for name, case in zip([*names, "compute"], cases):
        lines += ["", f"async function {name}() {{", *(f"  {line}" for line in statements(case)), "}"]
    lines += ["", f"return {{earlier: {literal(names)}, compute}}; // the earlier cases must run first"]
    body = "".join(f"  {line}".rstrip() + "\n" for line in lines)
    runs = None if last.expected is None else [_expectations(run) for run in last.runs()]
    return f"""<!doctype html>
<meta charset="utf-8">
<title>{html.escape(last.name)}</title>
<h1>{html.escape(last.name)}</h1>
<p style="white-space: pre-wrap">{html.escape(instructions)}</p>
<h2 id="verdict"></h2>
<pre id="details"></pre>
{head}
<script type="module">
async function setUp() {{
{body}}}

const expectedRuns = {literal(runs)};{" // the graph is invalid" if runs is None else ""}

{files(__package__).joinpath("verdict.js").read_text("utf-8")}</script>
"""


def npm_instructions(packages: Iterable[str], version: str, flags: str) -> str:
    """Return the instructions for a page that loads these packages from the folder node_modules beside it."""
    return (
        f"In this file's folder, run: npm install {' '.join(f'{name}@{version}' for name in packages)}\n"
        "Serve the folder, for example with: python3 -m http.server --bind 127.0.0.1\n"
        f"Open the page in a browser started with {flags}"
    )


def descriptor(array: Array) -> dict[str, Any]:
    """Return an array's data type and shape, under WebNN's names."""
    return {"dataType": type_of(array).name, "shape": array.shape}


def typed_array(array: Array) -> Code:
    """Return the source of a typed array with an array's elements. 4-bit integers are packed."""
    stored = to_stored(array)
    kind = ("Big" if type_of(stored).is_bigint else "") + type_of(stored).name.capitalize()
    return Code(f"new {kind}Array({literal(elements(stored))})")


def _expectations(run: Case) -> dict[str, Any]:
    """Return one run's tolerance and expected outputs, in the form that verdict.js reads."""
    tolerance = {"metric": run.tolerance.metric, "value": run.tolerance.value, "signedZero": run.tolerance.signed_zero}
    return {"tolerance": tolerance, "outputs": [_expectation(*item) for item in (run.expected or {}).items()]}


def _expectation(name: str, expected: Expected) -> dict[str, Any]:
    values = expected.values.astype("int8") if type_of(expected.values).is_packed else expected.values
    entry = {"name": name, **descriptor(expected.values), "values": typed_array(values)}
    if expected.bounds is not None:
        entry["bounds"] = expected.bounds.ravel().tolist()
    if expected.alternatives:
        entry["alternatives"] = expected.alternatives
    return entry
