"""Write the files that are generated from the operator registry: two type stubs and the operator reference."""

import inspect
import re
import textwrap
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from baseline.core.data_types import SPEC_TYPES
from baseline.graph.signatures import public_doc, public_signature
from baseline.ops import OPERATORS, Operator
from baseline.ops.signature import MAX_RANK, Limits, snake_case

ROOT = Path(__file__).resolve().parent.parent
LINE_LENGTH = 120
NOTICE = "Written by scripts/write_derived.py from the operator registry. Do not edit."

DIRECT_HEAD = """\
from collections.abc import Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike, DTypeLike, NDArray
"""

METHODS_HEAD = """\
from collections.abc import Sequence
from typing import Literal

from numpy.typing import DTypeLike

from .operand import Operand

class OperatorMethods:"""

REFERENCE_HEAD = f"""\
# Operators

Each operator is a function of `baseline`, with the signature shown, and a method of `GraphBuilder`. A method takes
and returns operands in place of arrays, and leaves `out_of_bounds` to `compute`. A call that the spec refuses raises
`TypeError`. The examples assume `import baseline` and `import numpy as np`.

In the equations, `i` and `*i` stand for a whole location, with one coordinate for each axis. `*before` and `*after` are
the coordinates before and after `axis`, and `*kept` are those that a reduction keeps.

The reference accepts every *allowed* data type and rank, up to rank {MAX_RANK}. Direct calls also accept float64
wherever float32 is allowed. *Required* is what the spec demands of every implementation. An *extension* is not part
of WebNN, so nothing of it is required. "any" stands for WebNN's eight data types. The extension types int4, uint4,
bfloat16 and float8e4m3 are accepted only where a table names them.
"""


def declaration(operator: Operator, *, method: bool, indent: str = "") -> str:
    """Return the operator's `def` line, wrapped as `ruff format` would wrap it."""
    signature = public_signature(operator, method=method)
    parameters = [str(parameter).replace("'", '"') for parameter in signature.parameters.values()]
    kinds = [parameter.kind for parameter in signature.parameters.values()]
    parameters.insert(kinds.index(inspect.Parameter.KEYWORD_ONLY), "*")
    parameters = [parameter.replace("1e-05", "1e-5") for parameter in parameters]
    start, end = f"{indent}def {operator.python_name}(", f") -> {signature.return_annotation}:"
    joined, inner = ", ".join(parameters), indent + "    "
    if len(start + joined + end) <= LINE_LENGTH:
        return start + joined + end
    if len(inner + joined) <= LINE_LENGTH:
        return f"{start}\n{inner}{joined}\n{indent}{end}"
    return "\n".join([start, *(f"{inner}{parameter}," for parameter in parameters), indent + end])


def stub(head: str, *, method: bool) -> str:
    """Return the text of the stub for the direct functions or, with `method`, for the `GraphBuilder` methods."""
    indent = "    " if method else ""
    entries = []
    for _, operator in sorted(OPERATORS.items()):
        lines = f'"""{public_doc(operator)}\n"""'.splitlines()
        doc = "\n".join(f"{indent}    {line}" if line else "" for line in lines)
        entries.append(f"{declaration(operator, method=method, indent=indent)}\n{doc}\n")
    return f"# {NOTICE}\n\n{head}\n" + "\n".join(entries)


def exported_names() -> str:
    """Return the `__all__` list of the stub for the direct functions."""
    names = sorted(operator.python_name for operator in OPERATORS.values())
    return "\n__all__ = [\n" + "".join(f'    "{name}",\n' for name in names) + "]\n"


def _types(data_types: Sequence[str]) -> str:
    return "any" if set(data_types) == set(SPEC_TYPES) else ", ".join(data_types) or "none"


def _allowed_types(limits: Limits) -> str:
    extensions = f"; extensions: {', '.join(limits.extension_types)}" if limits.extension_types else ""
    return _types(limits.data_types) + extensions


def _ranks(ranks: range) -> str:
    if len(ranks) <= 1:
        return str(ranks[0]) if ranks else "none"
    return f"{ranks[0]} or more" if ranks[-1] == MAX_RANK else f"{ranks[0]} to {ranks[-1]}"


def _markdown(paragraph: str) -> str:
    """Return a paragraph of a docstring as Markdown: equations, tables and examples fenced, and links clickable."""
    if paragraph.startswith(">>>"):
        return f"```pycon\n{paragraph}\n```"
    if "\n    " in f"\n{paragraph}":
        return f"```text\n{textwrap.dedent(paragraph)}\n```"
    return re.sub(r"https://\S+", r"<\g<0>>", paragraph.replace("*", r"\*"))


def _section(operator: Operator) -> list[str]:
    """Return the lines of one operator's section in the reference."""
    signature = declaration(operator, method=False)
    summary, *paragraphs = map(_markdown, public_doc(operator).split("\n\n"))
    lines = [f"### {operator.name}", "", summary, ""]
    lines += ["```text", f"baseline.{signature.removeprefix('def ').removesuffix(':')}", "```", ""]
    for paragraph in paragraphs:
        lines += [paragraph, ""]
    lines += ["| Operand | Allowed types | Required types | Allowed ranks | Required ranks |", "|---|---|---|---|---|"]
    for name, limits in operator.limits.items():
        cells = [
            f"`{snake_case(name)}`",
            f"as `{snake_case(limits.data_type_of)}`" if limits.data_type_of else _allowed_types(limits),
            _types(limits.required_data_types),
            f"as `{snake_case(limits.rank_of)}`" if limits.rank_of else _ranks(limits.ranks),
            _ranks(limits.required_ranks),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return [*lines, ""]


def reference() -> str:
    """Return the text of the operator reference."""
    index, sections = ["| Family | Operators |", "|---|---|"], []
    ordered = sorted(OPERATORS.values(), key=lambda operator: (operator.family, operator.name))
    for family, members in groupby(ordered, lambda operator: operator.family):
        links = []
        sections += [f"## {family.capitalize()}", ""]
        for operator in members:
            link = f"[{operator.name}](#{operator.name.lower()})"
            links.append(f"{link} (extension)" if operator.is_extension else link)
            sections += _section(operator)
        index.append(f"| {family.capitalize()} | {', '.join(links)} |")
    return "\n".join([f"<!-- {NOTICE} -->", "", REFERENCE_HEAD, *index, "", *sections])


def derived_files() -> dict[Path, str]:
    """Return the text that each generated file should have."""
    return {
        ROOT / "baseline/graph/direct.pyi": stub(DIRECT_HEAD, method=False) + exported_names(),
        ROOT / "baseline/graph/methods.pyi": stub(METHODS_HEAD, method=True),
        ROOT / "docs/api/operators.md": reference(),
    }


if __name__ == "__main__":
    for path, text in derived_files().items():
        path.write_text(text, encoding="utf-8", newline="\n")
