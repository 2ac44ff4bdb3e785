"""Progress on stderr: a bar in a terminal, and plain lines in a log."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn


def print_warnings(warnings: Sequence[str]) -> None:
    for warning in warnings:
        print_line(f"Warning: {warning}")


def print_line(line: str, shown: bool = True) -> None:
    _console(shown).print(line)


def _console(shown: bool) -> Console:
    return Console(stderr=True, quiet=not shown, markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def progress_bar(
    title: str, shown: bool, warnings: Sequence[str] = ()
) -> Iterator[Callable[[float, float, str], None]]:
    """Yields a function of (done, total, a line about it)."""
    console = _console(shown)
    print_warnings(warnings if shown else ())
    live = shown and (console.is_terminal or console.is_jupyter)
    columns = (TextColumn(title, markup=False), BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}"))
    with Progress(*columns, console=console, disable=not live) as bar:
        task = bar.add_task("", total=None)

        def show(done: float, total: float, line: str) -> None:
            bar.update(task, completed=done, total=total, description=line)
            if line and not live:
                console.print(line)

        yield show
