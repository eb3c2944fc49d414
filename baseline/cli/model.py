"""baseline model"""

import re
from importlib.util import find_spec
from pathlib import Path

import click

from ..backends.catalog import choose_launch
from ..support.errors import InputError, brief
from . import options


def _parse_dims(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> dict[str, int]:
    matches = {text: re.fullmatch(r"(.+)=([0-9]{1,18})", text, re.DOTALL) for text in texts}
    for text, match in matches.items():
        if not match:
            raise click.BadParameter(f"{brief(text)}: give NAME=N with a whole number, such as sequence_length=128")
    return {match[1]: int(match[2]) for match in matches.values() if match}


@click.command()
@click.argument("path", type=options.FILE, metavar="FILE.onnx")
@options.backend_options
@click.option("--inputs", type=options.FILE, metavar="FILE.npz", help="The inputs, by name.  [default: seeded]")
@click.option(
    "--dim", "dims", multiple=True, callback=_parse_dims, metavar="NAME=N", help="A symbolic dimension. Repeatable."
)
@click.option("--seed", default=0, show_default=True, help="The same seed draws the same inputs.")
@click.option("--out", type=options.FOLDER, metavar="DIR", help="Write each fault here, shrunk to a bug report.")
@click.option("--json", "json_path", type=options.FILE, metavar="FILE", help="Write a JSON report.")
@click.option("--html", "html_path", type=options.FILE, metavar="FILE", help="Write a self-contained page.")
@click.option("--strict", is_flag=True, help="Exit with 1 also for an error that is only far above rounding noise.")
@click.pass_context
def model(
    context: click.Context,
    path: Path,
    backend: str | None,
    command: str | None,
    settings: tuple[str, ...],
    timeout: float,
    inputs: Path | None,
    dims: dict[str, int],
    seed: int,
    out: Path | None,
    json_path: Path | None,
    html_path: Path | None,
    strict: bool,
) -> None:
    """Find the layers of an ONNX model that a backend gets wrong."""
    if find_spec("onnx") is None:
        raise InputError(
            "reading a model needs onnx, which is not installed. "
            'Install the extra webnn-baseline[onnx]: in a checkout, pip install ".[onnx]"'
        )
    from .model_run import Job, run  # only now, since it imports onnx

    launch = choose_launch(backend, command, settings)
    diagnosis = run(Job(path, launch, timeout, inputs, dims, seed, out, json_path, html_path))
    if not diagnosis.ran:
        raise InputError("no layer ran: the backend declined every one")
    context.exit(options.FOUND if diagnosis.found_something(strict) else 0)
