"""Printing: JSON, colour and progress. Colour and progress only on a terminal."""

import dataclasses
import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from vaultmem.base.regex import lazy

_QUIET_SECONDS = 0.5  # work that ends sooner shows no bar
_BAR_WIDTH = 30
_CONTROL = lazy(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_HEADING = r"^\[.*, rev [0-9a-f]{12}.*\]$"
_COLOURS = {
    "recall": [(_HEADING, "cyan"), (r"^Related:", "cyan")],
    "read": [(_HEADING, "cyan"), (r"^(Sections|Links|Backlinks):", "cyan")],
    "search": [(r"^\S.*?\.md\b", "cyan")],
    "history": [(r"^[0-9a-f]{12}", "yellow")],
    "diff": [(r"^\+.*", "green"), (r"^-.*", "red"), (r"^@@.*", "cyan")],
    "conflicts": [(r"^\S.*", "cyan")],
    "status": [(r"^(Vault|Remote):", "cyan"), (r"^(Uncommitted|Open conflicts):", "yellow")],
    "sync": [(r"^Open conflicts:", "yellow")],
    "lint": [(r"^.*?:(\d+:)?(?= )", "cyan")],
    "doctor": [(r"^.*?:(\d+:)?(?= )", "cyan")],
}


def _in_colour(stream: object) -> bool:
    return (
        bool(getattr(stream, "isatty", bool)()) and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )


def show(result: object, text: str, *, as_json: bool) -> None:
    if as_json:
        data = (
            dataclasses.asdict(result) if dataclasses.is_dataclass(result) and not isinstance(result, type) else result
        )
        text = json.dumps(data, ensure_ascii=False, indent=2)
    elif sys.stdout.isatty():
        text = _CONTROL.sub("\ufffd", text)  # so that a page cannot inject escape sequences
        colours = _COLOURS.get(click.get_current_context().command.name or "", []) if _in_colour(sys.stdout) else []
        for pattern, colour in colours:
            text = re.sub(pattern, click.style(r"\g<0>", fg=colour), text, flags=re.M)
    click.echo(text, nl=not text.endswith("\n"), color=True)


def print_error(message: str, *, label: str = "Error") -> None:
    prefix = (
        click.style(f"{label}:", fg="red" if label == "Error" else "yellow") if _in_colour(sys.stderr) else f"{label}:"
    )
    click.echo(f"{prefix} {_CONTROL.sub(' ', message)}", err=True)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    next_draw = time.monotonic() + _QUIET_SECONDS
    width = 0

    def draw(line: str) -> None:
        nonlocal width
        if line or width:
            click.echo(f"\r{line:<{width}}\r", err=True, nl=False)
        width = len(line)

    def report(stage: str, done: int, total: int) -> None:
        nonlocal next_draw
        if done >= total:
            draw("")
        elif time.monotonic() >= next_draw:
            next_draw = time.monotonic() + 0.1
            draw(f"{stage} [{'#' * (_BAR_WIDTH * done // total):-<{_BAR_WIDTH}}] {done:,}/{total:,}")

    try:
        yield report
    finally:
        draw("")
