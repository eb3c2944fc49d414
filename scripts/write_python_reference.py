"""Write docs/api/python.md from the docstrings of every public name that is not an operator. It needs onnx."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import baseline
from baseline import backends
from baseline.ops import OPERATORS

PAGE = Path(__file__).parent.parent / "docs/api/python.md"
INTRODUCTION = """\
# Python API

Written by `python scripts/write_python_reference.py` from the docstrings. Do not edit.

The operators have [their own page](operators.md). [The Python reference](../reference.md) and
[Backends](../backends.md) show how to use these names. `Array` stands for a NumPy array.
"""
_SECTION = re.compile(r"^(Args|Attributes|Returns|Yields|Raises):\n((?:    .*(?:\n|$))+)", re.MULTILINE)


def public_objects() -> dict[str, Any]:
    """Return the functions and classes to document, by the full name under which users import them."""
    operators = {operator.python_name for operator in OPERATORS.values()}
    exports = [(baseline, baseline.__all__), (backends, backends.__all__)]
    return {
        f"{module.__name__}.{name}": getattr(module, name)
        for module, names in exports
        for name in names
        if name not in operators
    }


def public_members(owner: type) -> Iterator[tuple[str, Any]]:
    """Yield the name and value of each public method and property that a class itself defines."""
    for name, member in vars(owner).items():
        if not name.startswith("_") and (inspect.isfunction(member) or isinstance(member, property | cached_property)):
            yield name, member


def signature(name: str, function: Any) -> str:
    """Return a function's signature as a code block, with annotations as they are written in the source."""
    definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    assert isinstance(definition, ast.FunctionDef)
    arguments = re.sub(r"^self(, |$)", "", ast.unparse(definition.args))
    returns = f" -> {ast.unparse(definition.returns)}" if definition.returns else ""
    return f"```text\n{name}({re.sub('(?<=[^ ])=(?=[^ ])', ' = ', arguments)}){returns}\n```"


def markdown(docstring: str) -> str:
    """Return a docstring with its Google-style sections, such as "Args:", turned into Markdown."""

    def section(match: re.Match[str]) -> str:
        title, body = match[1], textwrap.dedent(match[2]).strip()
        if title in ("Returns", "Yields"):
            return f"**{title}:** {' '.join(body.split())}\n"
        items = [" ".join(item.split()).partition(": ") for item in re.split(r"\n(?! )", body)]
        heading = "Arguments" if title == "Args" else title
        return f"**{heading}:**\n\n" + "".join(f"- `{name}`: {text}\n" for name, _, text in items)

    return _SECTION.sub(section, docstring).strip()


def paragraphs(name: str, value: Any, level: int = 2) -> Iterator[str]:
    """Yield the Markdown paragraphs that document a function, a property, or a class with its members."""
    yield f"{'#' * level} `{name}`"
    short_name = name.rpartition(".")[2]
    if inspect.isfunction(value):
        yield signature(short_name, value)
    elif inspect.isclass(value) and value.__base__ and value.__base__.__name__ not in ("object", "OperatorMethods"):
        yield f"A subclass of `{value.__base__.__name__}`."
    if not value.__doc__:
        raise ValueError(f"{name} is public, but has no docstring")
    yield markdown(inspect.cleandoc(value.__doc__))
    if inspect.isclass(value):
        for member_name, member in public_members(value):
            yield from paragraphs(f"{short_name}.{member_name}", member, level + 1)


def current_page() -> str:
    """Return the text that the page should have."""
    body = [text for name, value in public_objects().items() for text in paragraphs(name, value)]
    return "\n\n".join([INTRODUCTION.strip(), *body]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
