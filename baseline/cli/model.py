"""The options and exit status of `baseline model`."""

import re
from fractions import Fraction
from importlib.util import find_spec
from pathlib import Path

import click

from ..backends.catalog import choose_launch
from ..failures.verdict import Status
from ..support.errors import InputError, brief, missing_extra
from . import options

_MIN_CHECKED = Fraction(9, 10)  # of the layers; with fewer, finding no fault says too little


def _parse_dims(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> dict[str, int]:
    matches = {text: re.fullmatch(r"(.+)=([0-9]{1,18})", text, re.DOTALL) for text in texts}
    for text, match in matches.items():
        if not match:
            raise click.BadParameter(
                f"{brief(text)}: give NAME=N with an integer N of 0 or more, such as sequence_length=128"
            )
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
@click.option(
    "--strict",
    is_flag=True,
    help="Also exit with 1 for `differs`: an error far above rounding noise, but within bounds.",
)
@click.option("--partial", is_flag=True, help="Accept a backend that declines layers, however many.")
def model(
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
    partial: bool,
) -> None:
    """Find the layers of an ONNX model that a backend gets wrong."""
    if find_spec("onnx") is None:
        raise InputError(missing_extra("baseline model", "onnx"))
    from .model_run import Job, run  # only now, since it imports onnx

    launch = choose_launch(backend, command, settings)
    diagnosis = run(Job(path, launch, timeout, inputs, dims, seed, out, json_path, html_path, partial))
    checked, total, found = diagnosis.checked, len(diagnosis.alone), diagnosis.failing_statuses(strict)
    if not checked:
        raise InputError("no layer ran: the backend declined every one")
    if checked < _MIN_CHECKED * total and not partial and found <= {Status.MISSING}:
        raise InputError(
            f"only {checked} of {total} layers were checked, since the backend declined the rest; "
            "give --partial to accept that"
        )
    options.finish(found=bool(found))
