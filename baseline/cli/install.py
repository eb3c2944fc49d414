"""The command `baseline install`."""

from pathlib import Path

import click

from ..backends.tfjs.packages import VERSION, chosen_folder, install_packages


@click.command()
@click.argument("engine", type=click.Choice(["tfjs"]))
@click.option(
    "--dir",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="Install here, in place of BASELINE_TFJS_DIR or your cache folder.",
)
def install(engine: str, folder: Path | None) -> None:
    """Install an engine that pip cannot: TensorFlow.js, with npm."""
    target = chosen_folder(str(folder or ""))
    install_packages(target)
    setting = "" if target == chosen_folder() else f" --set modules={target}"
    click.echo(f"TensorFlow.js {VERSION} is in {target}. Try: baseline validate --backend {engine}-wasm{setting}")
