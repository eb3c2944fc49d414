"""The Jinja2 environment that every HTML report is rendered with. Each page extends report/page/base.html."""

import functools
import re
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..support.files import atomic_text_file
from ..support.text import printable

if TYPE_CHECKING:
    from jinja2 import Environment


def write_page(template: str, path: Path, title: str, **context: Any) -> None:
    """Render a template to a file, as a stream. `template` is a path within the package, such as "model/page.html".

    Every value is escaped, and its control characters are spelled out.
    """
    with atomic_text_file(path) as file:
        file.writelines(_environment().get_template(template).generate(title=title, **context))


def page_start(title: str) -> re.Pattern[str]:
    """Return a pattern for the start of a page with this title, by which an earlier report is recognized."""
    return re.compile(rf"<!doctype html>.{{0,1000}}<title>{re.escape(title)}</title>", re.DOTALL)


def package_text(name: str) -> str:
    """Return the text of a file, given by its path within the package."""
    return files("baseline").joinpath(name).read_text(encoding="utf-8")


@functools.cache
def _environment() -> "Environment":
    import jinja2  # only now, since most runs write no page

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(package_text),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        finalize=lambda x: printable(x) if isinstance(x, str) and not hasattr(x, "__html__") else x,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment
