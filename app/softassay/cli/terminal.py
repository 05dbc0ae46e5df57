"""What commands print. Results go to standard output; progress and notes go to standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any
from unicodedata import category

import typer
from rich.cells import cell_len

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Advance = Callable[[str, float | None], None]


def plain(text: str) -> str:
    """Spell out control characters, so that a tag's name cannot drive the terminal."""
    return "".join(
        each if each.isprintable() or each == "\n" or category(each) == "Zs" else ascii(each)[1:-1]
        for each in text
    )


def say(text: str = "") -> None:
    """Print a result."""
    typer.echo(plain(text))


def remark(text: str) -> None:
    """Print something that is not the result."""
    # The progress bar stands in for sys.stderr, and so keeps itself below what is printed.
    print(plain(text), file=sys.stderr)


def result(as_json: bool, value: Any, text: str) -> None:
    """Print a result for a program or for a person."""
    say(json.dumps(value, indent=2) if as_json else text)


def columns(rows: Sequence[Sequence[str]], indent: str = "") -> str:
    """Line cells up. Nothing is cut or wrapped, so that a name can be copied or searched for."""
    cells = [[plain(cell).replace("\n", " ") for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def line(row: Iterable[str]) -> str:
        return "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        )

    return "\n".join(indent + line(row).rstrip() for row in cells)


@contextmanager
def progress() -> Iterator[Advance]:
    """Yield a function that shows a step, and how far it has come if that is known, on a terminal."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    parts = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(
        *parts, TimeElapsedColumn(), console=console, transient=True, disable=not console.is_terminal
    ) as bar:

        def advance(step: str, fraction: float | None) -> None:
            if not bar.tasks or bar.tasks[0].description != plain(step):
                for task in bar.task_ids:
                    bar.remove_task(task)
                bar.add_task(plain(step), total=None if fraction is None else 1)
            bar.update(bar.task_ids[0], completed=fraction)

        yield advance
