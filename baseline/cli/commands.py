"""Rebuilding the running `validate` command from its options, to suggest the commands that follow it."""

from collections.abc import Collection
from pathlib import Path

import click
from click.core import ParameterSource

from ..report.terminal import Commands
from ..support.files import is_stream
from ..support.shell import command_line

_NOT_REPEATED = {"--json", "--junit", "--html", "--verbose", "--update-expect"}


def next_commands(json_path: Path | None) -> Commands:
    """Return the commands that may follow the running `validate`, which wrote a JSON report to `json_path`."""
    context = click.get_current_context()
    root = context.find_root()
    shrink = root.command.get_command(root, "shrink") if isinstance(root.command, click.Group) else None
    own = {parameter.opts[0] for parameter in context.command.params} - _NOT_REPEATED
    for_shrink = own & {parameter.opts[0] for parameter in (shrink.params if shrink else ())}

    def command(name: str, flags: Collection[str], *more: str) -> str:
        return command_line(["baseline", name, *_given(context, flags), *more])

    unsharded = own - {"--failed-in", "--shard"}  # the report already holds only this shard's failures
    has_report = json_path is not None and not is_stream(json_path)
    return Commands(
        validate=lambda option: command("validate", own, option),
        shrink=command("shrink", for_shrink, "--out", "findings"),
        graphs_suite=command("validate", own - {"--expect"}, "--suite", "graphs"),
        failed_only=command("validate", unsharded, "--failed-in", str(json_path)) if has_report else "",
    )


def _given(context: click.Context, flags: Collection[str]) -> list[str]:
    """Return the words for those of the named arguments and options that were given on the command line."""
    words = []
    for parameter in context.command.params:
        flag, name = parameter.opts[0], parameter.name or ""
        if flag not in flags or context.get_parameter_source(name) is not ParameterSource.COMMANDLINE:
            continue
        value = context.params[name]
        if flag == "--shard":
            value = "{}/{}".format(*value)
        for item in value if isinstance(value, tuple) else [value]:
            if isinstance(parameter, click.Argument):
                words.append(f"./{item}" if str(item).startswith("-") else str(item))
            else:
                words += [flag] if item is True else [flag, f"{item:g}" if isinstance(item, float) else str(item)]
    return words
