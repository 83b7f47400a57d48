"""All output: colour and tables on a terminal, plain lines in a pipe, one object with `--json`.

Names and tags come from whoever can tag a resource, so every string passes through `printable`
and none is ever parsed as markup. Rich is imported lazily: `check` must not wait for it.
"""

import io
import json
import os
import sys
import time
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TextIO

import typer
lazy from rich.console import Console
lazy from rich.status import Status
lazy from rich.text import Text

from tagbind.core.findings import Finding
from tagbind.core.problems import is_problem
from tagbind_cli.result import PROBLEM, Result, Stop
from tagbind_cli.text import printable, without_account, wrapped

_LOG_EVERY = 5
COLOURS = {
    **dict.fromkeys(("healthy", "register", "registered", "adopted"), "green"),
    **dict.fromkeys(("initial", "draining", "hold", "held"), "yellow"),
    **dict.fromkeys(("unhealthy", "missing", "deregister", "deregistered"), "red"),
    **dict.fromkeys(("rolled back", "cancelled", "failed"), "red"),
}
_GUTTER = "  "
# A table's last column wraps, but is not squeezed into less than this.
_NARROWEST = 32


class Screen:
    def __init__(self, *, json: bool) -> None:
        self.json = json
        # With `--json` the text is kept back, to be shown only if there is a question to ask.
        self._kept = io.StringIO()
        self._out: TextIO = self._kept if json else sys.stdout
        self.terminal = self._out.isatty()
        self._after_gap = True
        self._spinner: Status | None = None
        self._logged = time.monotonic()

    @property
    def width(self) -> int:
        return typer.get_terminal_size().columns

    def line(self, text: str = "", label: str = "", colour: str = "", bold: bool = False) -> None:
        """On a terminal the text wraps beside its label. In a pipe it stays on one line."""
        self._write([(label, colour)], printable(text), bold=bold)

    def _write(self, cells: Sequence[tuple[str, str]], text: str, *, bold: bool = False) -> None:
        """`cells` make the margin, each with its colour."""
        self.end_progress()
        margin, lines = sum(len(cell) for cell, _ in cells), [text]
        self._after_gap = not (text or margin)
        if self.terminal:
            room = max(self.width - margin, 1)
            lines = wrapped(without_account(text), room)
            # A word that is too long for the room takes from the margin.
            lines = [""] * (margin > 0 and len(lines[0]) > room) + lines
            lines[1:] = [" " * min(margin, self.width - len(line)) + line for line in lines[1:]]
        label = "".join(typer.style(cell, fg=colour) if colour else cell for cell, colour in cells)
        body = typer.style("\n".join(lines), bold=True) if bold else "\n".join(lines)
        typer.echo(label + body, self._out, color=self.terminal and not os.environ.get("NO_COLOR"))

    def verbatim(self, text: str) -> None:
        """A line to copy, which wrapping would break."""
        typer.echo(printable(text), self._out)

    def gap(self) -> None:
        """One blank line, unless nothing has been written since the last."""
        if not self._after_gap:
            self.line()

    def table(self, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        cells = [[printable(str(cell)) for cell in row] for row in rows]
        if not cells:
            return
        heading = [column.upper() for column in columns]
        if self.terminal:
            cells = [[*map(without_account, row)] for row in cells]
        widths = [max(map(len, column)) for column in zip(heading, *cells, strict=True)]
        lifted = self._lifted(widths, cells) if self.terminal else 0
        self._row(heading, widths, lifted)
        for shared, some in groupby(cells, key=lambda row: row[:lifted]):
            if shared:
                self.line(" ".join(shared), bold=True)
            for row in some:
                self._row(row, widths, lifted)

    def _lifted(self, widths: Sequence[int], cells: Sequence[Sequence[str]]) -> int:
        """How many leading columns must become headings above their rows, for the rest to fit."""
        longest_word = max(len(word) for row in cells for word in row[-1].split(" "))
        room = self.width - max(longest_word, min(widths[-1], _NARROWEST))
        fixed = [width + len(_GUTTER) for width in widths[:-1]]
        needs = (len(_GUTTER) * bool(n) + sum(fixed[n:]) for n in range(len(fixed)))
        return sum(need > room for need in needs)

    def _row(self, row: Sequence[str], widths: Sequence[int], lifted: int) -> None:
        fixed = zip(row[lifted:-1], widths[lifted:], strict=False)
        cells = [(cell.ljust(width) + _GUTTER, COLOURS.get(cell, "")) for cell, width in fixed]
        self._write([(_GUTTER * bool(lifted), ""), *cells], row[-1])

    def findings(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            self.gap()
            colour = "red" if is_problem(finding) else "yellow"
            self.line(finding.message, f"{finding.code}: ", colour)
            self.line(finding.fix, "Fix: ".rjust(len(finding.code) + 2), "cyan")

    def confirm(self, question: str, *, yes: bool) -> None:
        """Returns only if the user agrees to what has been shown."""
        self.end_progress()
        if yes:
            return
        typer.echo(f"{self._kept.getvalue()}\n{question} [y/N] ", nl=False, err=True)
        answer = sys.stdin.readline() if sys.stdin else ""
        if not (answer and sys.stdin.isatty()):
            typer.echo(err=True)
        if not answer:
            raise Stop("Nobody answered, so nothing was changed. Pass --yes to go ahead unasked.")
        if answer.strip().lower() not in ("y", "yes"):
            raise Stop("Nothing was changed.", status=PROBLEM)

    def progress(self, text: str) -> None:
        """On stderr: a spinner on a terminal, and otherwise a line every few seconds."""
        if sys.stderr.isatty():
            self._spinner = self._spinner or Console(stderr=True).status("")
            self._spinner.update(Text(printable(text)))
            self._spinner.start()
        elif time.monotonic() >= self._logged + _LOG_EVERY:
            self._logged = time.monotonic()
            typer.echo(printable(text), err=True)

    def end_progress(self) -> None:
        if self._spinner:
            self._spinner.stop()
            self._spinner = None

    def error(self, text: str) -> None:
        self.end_progress()
        line = f"tagbind: {printable(text)}"
        typer.echo("\n".join(wrapped(line, self.width)) if sys.stderr.isatty() else line, err=True)

    def result(self, result: Result) -> None:
        if self.json:
            findings = [
                {"code": f.code, "resource": f.resource, "message": f.message, "fix": f.fix}
                for f in result.findings
            ]
            typer.echo(json.dumps({**result.data, "findings": findings}, indent=2))
