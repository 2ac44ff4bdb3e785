"""The `heed` command: it parses, calls and prints.

Each command imports the core when it runs, so that `heed --help` does not wait for PyTorch.
"""

import functools
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from recsys_core import paths
from recsys_core.cli import data, explaining, outside, reporting, serving, steering, sweeping, training
from recsys_core.cli.output import print_in_utf8, say, warn
from recsys_core.errors import HeedError
from recsys_core.startup import collect_garbage_rarely
from recsys_core.version import __version__

app = typer.Typer(
    help="Train attention recommenders, see why they recommend, and check that the attention tells the truth.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        say(f"heed {__version__}")
        raise typer.Exit


@app.callback()
def _with_plugins(
    plugin: Annotated[
        list[str] | None,
        typer.Option(metavar="MODULE", help="Import a module, or a .py file, that registers or wraps a model."),
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show Heed's version.")
    ] = False,
) -> None:
    if plugin:
        from recsys_core.models.registry import add_plugins

        add_plugins(plugin)


def _add(command: Callable[..., None], name: str | None = None) -> None:
    """Every path that a command is given is checked here, before any work."""

    @functools.wraps(command)
    def checked(**given: Any) -> None:
        command(**{key: paths.usable(value) if isinstance(value, Path) else value for key, value in given.items()})

    app.command(name)(checked)


_add(serving.serve, "app")
_add(data.inspect)
_add(data.import_, "import")
_add(training.train)
_add(training.update)
_add(training.evaluate)
_add(explaining.recommend)
_add(explaining.explain)
_add(explaining.words)
_add(explaining.similar)
_add(explaining.audit)
_add(reporting.report)
_add(reporting.diff)
_add(steering.add_items, "add-items")
_add(steering.steer)
_add(steering.publish)
_add(sweeping.sweep)
_add(outside.export)
_add(outside.adopt)


def main(arguments: list[str] | None = None) -> None:
    collect_garbage_rarely()
    print_in_utf8()
    try:
        app(arguments, prog_name="heed")
    except HeedError as error:
        warn(str(error), "Error")
        sys.exit(2)
    except OSError as error:
        warn(f"{error.filename or 'Cannot write the output'}: {error.strerror}.", "Error")
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails in turn
        sys.exit(2)
