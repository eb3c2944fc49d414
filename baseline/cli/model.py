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
@options.python_option
@click.option(
    "--inputs",
    type=options.PATH,
    metavar="PATH",
    help="The inputs: an .npz, .npy, .pb or .safetensors file, or a test_data_set_N folder.  [default: seeded]",
)
@click.option(
    "--dim", "dims", multiple=True, callback=_parse_dims, metavar="NAME=N", help="A symbolic dimension. Repeatable."
)
@click.option("--seed", default=0, show_default=True, help="The same seed draws the same inputs.")
@click.option(
    "--against",
    type=options.FILE,
    metavar="ORIGINAL.onnx",
    help="Rank the layers in which the conversion from this model lost precision.",
)
@click.option("--out", type=options.FOLDER, metavar="DIR", help="Write each fault here, shrunk to a bug report.")
@click.option("--json", "json_path", type=options.FILE, metavar="FILE", help="Write a JSON report.")
@click.option("--html", "html_path", type=options.FILE, metavar="FILE", help="Write a self-contained page.")
@click.option(
    "--strict",
    is_flag=True,
    help="Also exit with 1 for `differs`: an error far above rounding noise, but within bounds.",
)
@click.option("--partial", is_flag=True, help="Accept a backend that declines layers, however many.")
@click.option(
    "--jobs",
    type=click.IntRange(1, 16),
    metavar="N",
    help="Run N workers in parallel.  [default: 2 for a built-in CPU engine, and otherwise 1]",
)
def model(
    path: Path,
    backend: str | None,
    command: str | None,
    settings: tuple[str, ...],
    python: str | None,
    timeout: float,
    inputs: Path | None,
    dims: dict[str, int],
    seed: int,
    against: Path | None,
    out: Path | None,
    json_path: Path | None,
    html_path: Path | None,
    strict: bool,
    partial: bool,
    jobs: int | None,
) -> None:
    """Find the layers of an ONNX model that a backend gets wrong."""
    if find_spec("onnx") is None:
        raise InputError(missing_extra("baseline model", "onnx"))
    from .model_run import Job, run  # only now, since it imports onnx

    launch = choose_launch(backend, command, settings, python=python)
    diagnosis = run(Job(path, launch, timeout, inputs, dims, seed, against, out, json_path, html_path, partial, jobs))
    checked, found = diagnosis.checked, diagnosis.failing_statuses(strict)
    total = len(diagnosis.alone) - diagnosis.summary[Status.UNCHECKED]  # the backend is not to blame for those
    if not total:
        raise InputError("no layer could be checked: there is nothing to compare any of them with")
    if not checked:
        raise InputError("no layer ran: the backend declined every one")
    if checked < _MIN_CHECKED * total and not partial and found <= {Status.MISSING}:
        raise InputError(
            f"only {checked} of {total} layers were checked, since the backend declined the rest; "
            "give --partial to accept that"
        )
    options.finish(found=bool(found))
