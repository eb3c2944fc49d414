"""The command `baseline export-onnx`."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import click

from ..support.errors import InputError, Unsupported, missing_extra
from ..validate.selection import Selection
from .options import operators_option, out_option, paths_argument
from .wpt import list_by_reason, verbose_option


@click.command("export-onnx")
@paths_argument
@out_option
@operators_option
@click.option("--opset", type=int, metavar="N", help="The models' ONNX opset.  [default: 21, or 22 with bfloat16]")
@click.option("--replace", is_flag=True, help="Replace a test of the same name from an earlier export.")
@verbose_option
def export_onnx(
    paths: Sequence[Path], out: Path, operators: Sequence[str], opset: int | None, replace: bool, verbose: bool
) -> None:
    """Write cases, by default the core suite, in the layout of ONNX's own backend tests."""
    if find_spec("onnx") is None:
        raise InputError(missing_extra("export-onnx", "onnx"))
    from ..formats.onnx.case_folders import export_case
    from ..formats.onnx.lowering.model import OPSETS

    if opset is not None and opset not in OPSETS:
        raise InputError(f"--opset {opset}: give one from {OPSETS[0]} to {OPSETS[-1]}")
    selection = Selection.of(paths, operators)
    selection.count()  # an unusable file is refused before anything is written
    exported, left_out = set[str](), list[tuple[str, str]]()
    for entry in selection.entries():
        try:
            try:
                case = entry.decode()
            except InputError as error:
                raise Unsupported(f"it is unusable: {error}") from None
            if case.name in exported:
                raise Unsupported("an earlier case has the same name")
            export_case(case, out, opset, replace)
            exported.add(case.name)
        except Unsupported as reason:
            left_out.append((entry.name, str(reason)))
    list_by_reason("Left out", left_out, verbose)
    if not exported:
        raise InputError("no case was exported")
    click.echo(f"{len(exported):,} cases exported to {out}; {len(left_out):,} left out")
