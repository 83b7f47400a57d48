"""Guesses at what somebody meant to type. They are only ever shown, never acted on."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from difflib import get_close_matches

from tagbind.core.tags.grammar import TagError, parse_select
from tagbind.core.tags.selectors import Selector, Tagged, Term

_QUOTES = re.compile("[\"'`\u2018\u2019\u201c\u201d]")
# A `+` before a term, but not those that end a value such as `c++`.
_TIGHT_PLUS = re.compile(r"\s*(?<!\+)\+\s*(?=[^\s+]*[=:])")
# Two letters swapped in a word of three still count as alike.
_ALIKE = 0.65


def nearest(text: str, choices: Iterable[str]) -> str | None:
    """The choice most like the text, whatever its case and quotes."""
    plain = {_plain(choice): choice for choice in sorted(choices)}
    close = get_close_matches(_plain(text), plain, n=1, cutoff=_ALIKE)
    return plain[close[0]] if close else None


def retyped(value: str) -> str | None:
    """A selector without the quotes that a shell left in it, and with spaces around each `+`."""
    mended = _TIGHT_PLUS.sub(" + ", _QUOTES.sub("", value))
    with suppress(TagError):
        if mended.split() != value.split():
            return " + ".join(map(str, parse_select(mended)))
    return None


def near_miss(
    selector: Selector, own: Tagged, others: Sequence[Tagged]
) -> tuple[Tagged, list[Term]] | None:
    """One of `others` that would satisfy the selector but for typos, and the terms that it has."""
    differing = []
    # The terms that do hold narrow the field before any guess is made.
    for term in sorted(selector.terms, key=lambda t: not any(t.holds(own, o) for o in others)):
        if not (holding := [other for other in others if term.holds(own, other)]):
            if not (instead := _instead(term, own, others)):
                return None
            differing.append(instead)
            holding = [other for other in others if instead.holds(own, other)]
        others = holding
    return (min(others, key=lambda other: other.name), differing) if differing else None


def _instead(term: Term, own: Tagged, others: Sequence[Tagged]) -> Term | None:
    if term.test == "account":
        return None
    if term.test == "name":
        name = nearest(term.key, (other.name for other in others))
        return Term("name", name) if name else None
    key = nearest(term.key, {*other.tags for other in others})
    if key is None or term.test == "has":
        return Term("has", key) if key else None
    asked = own.tags.get(term.key, "") if term.test == "same" else term.value
    value = nearest(asked, {other.tags[key] for other in others if key in other.tags})
    return Term("=", key, value) if value else None


def _plain(text: str) -> str:
    return _QUOTES.sub("", text).strip().casefold()
