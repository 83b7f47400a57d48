"""`tagbind check`: the grammar alone. It imports neither boto3 nor Rich."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tagbind.core.tags.grammar import TagError, parse_accept, parse_select
from tagbind.core.tags.hints import retyped
from tagbind.core.tags.keys import TagKeys
from tagbind.core.tags.selectors import OPTIONS, Binding
from tagbind_cli.result import PROBLEM, Result
from tagbind_cli.screen import Screen


def check(screen: Screen, value: str, *, accept: bool) -> Result:
    key = TagKeys().accept if accept else TagKeys().select
    try:
        bindings = [*map(Binding, parse_accept(value))] if accept else parse_select(value)
    except TagError as error:
        finding = error.finding("the command line", key)
        if mended := retyped(value):
            finding = replace(finding, fix=f"Did you mean {mended}?")
        screen.line(f"{error.problem}.", f"{finding.code}: ", "red")
        screen.line(finding.fix, "Fix: ", "cyan")
        return Result({"valid": False, "value": value}, [finding], PROBLEM)

    clean, warnings = " + ".join(map(str, bindings)) or "none", list(_warnings(value, bindings))
    screen.line(clean, "Valid: ", "green")
    for warning in warnings:
        screen.line(warning, "Note: ", "yellow")
    parsed = [{"terms": [*map(str, b.selector.terms)], "options": b.options} for b in bindings]
    return Result({"valid": True, "value": clean, "bindings": parsed, "warnings": warnings})


def _warnings(value: str, bindings: Sequence[Binding]) -> Iterator[str]:
    if odd := "".join(sorted(set(re.findall(r"[^\w\s.:/=+@-]", value)))):
        yield f"ELB, ECS and Lambda refuse a tag value with any of {odd!r} in it."
    if mended := retyped(value):
        yield f"Quotes are part of a value, as is a '+' with no spaces. Did you mean {mended}?"
    if value.startswith("aws:"):
        yield "ELB, ECS and Lambda refuse a tag value that starts with aws:. Reorder the words."
    for term in (*binding.selector.terms for binding in bindings):
        if term.test == "=" and term.key.casefold() in OPTIONS:
            yield f"{term} asks for a tag. The option is {term.key.casefold()}:{term.value}."
