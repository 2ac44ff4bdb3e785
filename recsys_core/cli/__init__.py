"""The `heed` command: it parses, calls and prints.

Each command imports the core when it runs, so that `heed --help` does not wait for PyTorch.
"""

import sys
from typing import Annotated

import typer

from recsys_core.cli import data, explaining, outside, reporting, serving, sweeping, training
from recsys_core.cli.output import warn
from recsys_core.errors import HeedError
from recsys_core.startup import collect_garbage_rarely

app = typer.Typer(
    help="Train attention recommenders, see why they recommend, and check that the attention tells the truth.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def _with_plugins(
    plugin: Annotated[
        list[str] | None,
        typer.Option(metavar="MODULE", help="Import a module, or a .py file, that registers or wraps a model."),
    ] = None,
) -> None:
    if plugin:
        from recsys_core.models.base.registry import add_plugins

        add_plugins(plugin)


app.command("app")(serving.serve)
app.command()(data.inspect)
app.command("import")(data.import_)
app.command()(training.train)
app.command()(training.update)
app.command()(training.evaluate)
app.command()(explaining.recommend)
app.command()(explaining.explain)
app.command()(explaining.words)
app.command()(explaining.audit)
app.command()(reporting.report)
app.command()(reporting.diff)
app.command()(sweeping.sweep)
app.command()(outside.export)
app.command()(outside.adopt)


def main(arguments: list[str] | None = None) -> None:
    collect_garbage_rarely()
    try:
        app(arguments, prog_name="heed")
    except HeedError as error:
        warn(str(error), "Error")
        sys.exit(2)
