"""The command `baseline install`."""

from pathlib import Path

import click

from ..backends.npm import ENGINES
from ..support.shell import command_line


@click.command()
@click.argument("name", metavar="ENGINE", type=click.Choice(list(ENGINES)))
@click.option(
    "--dir",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="Install here, in place of your cache folder or the folder in a variable such as BASELINE_TFJS_DIR.",
)
def install(name: str, folder: Path | None) -> None:
    """Install an engine with npm: tfjs, onnxruntime-web or litert-web."""
    engine = ENGINES[name]
    target = engine.folder(str(folder or ""))
    engine.install(target)
    setting = [] if target == engine.folder() else ["--set", f"modules={target}"]
    command = command_line(["baseline", "validate", "--backend", engine.backend, *setting])
    click.echo(f"{engine.title} {engine.version} is in {target}. Try: {command}")
