"""The tag grammar: forgiving of how people type, and never guessing at what they meant."""

import re
from collections import deque
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import takewhile

from tagbind.core.tags.selectors import KEYWORD_TERMS, OPTIONS, Binding, Selector, Term
from tagbind.core.tags.words import BREAK, TagError, port_number, words_of

__all__ = ["TagError", "parse_accept", "parse_choice", "parse_count", "parse_select"]

_KEYWORDS = (*KEYWORD_TERMS, *OPTIONS)
# As the first word of a key, these are far more likely a slip: `has env=prod`, `any app=web`.
_RESERVED = frozenset({*_KEYWORDS, "any", "none", "and", "or", "not"})
_CHOICES = {
    "match": ("one", "all"),
    "vpc": ("any",),
    "endpoint": ("writer", "reader"),
    "hook": ("off",),
}
_NAME = r"[A-Za-z0-9_][A-Za-z0-9_-]*"


def parse_select(text: str) -> tuple[Binding, ...]:
    return tuple(dict.fromkeys(_binding(words) for words in _clauses(text)))


def parse_accept(text: str) -> tuple[Selector, ...]:
    """The selectors of which one must hold: `any` is one with no term, and `none` is none."""
    clauses = list(_clauses(text))
    plain = [[word.casefold() for word in words if word != BREAK] for words in clauses]
    if plain == [["none"]]:
        return ()
    selectors = [
        Selector() if words == ["any"] else _accepted(clause)
        for words, clause in zip(plain, clauses, strict=True)
    ]
    local = {each for each in selectors if not each.names_account}
    if Selector() in local and len(local) > 1:
        raise TagError(
            "'any' already admits all that the other selectors do",
            "Keep 'any' or the others. Only selectors with an account: term add to it.",
        )
    return tuple(dict.fromkeys(selectors))


def _accepted(words: deque[str]) -> Selector:
    binding = _binding(words)
    for name, value in binding.options.items():
        raise TagError(
            f"'{name}:{value}' is an option, and a group takes none",
            "Move it to the workload's selector.",
        )
    return binding.selector


def parse_choice(text: str, *choices: str) -> str:
    word = " ".join(words_of(text))
    if word.casefold() not in choices:
        raise TagError(f"{word!r} is not {' or '.join(choices)}", f"Write {' or '.join(choices)}.")
    return word.casefold()


def parse_count(text: str) -> int:
    word = " ".join(words_of(text))
    if not re.fullmatch("[0-9]{1,4}", word):
        raise TagError(f"{word!r} is not a number from 0 to 9999", "Write a count, such as 2.")
    return int(word)


def _clauses(text: str) -> Iterator[deque[str]]:
    clause: deque[str] = deque()
    for word in words_of(text):
        if word == "+":
            yield clause
            clause = deque()
        else:
            clause.append(word)
    yield clause


def _binding(words: deque[str]) -> Binding:
    written = " ".join(words) or "+"
    terms: set[Term] = set()
    options: dict[str, str] = {}
    _join_leading_key(words)
    while words:
        word = words.popleft()
        if word == BREAK:
            continue
        if "=" in word:
            terms.add(_equality(word, words))
            continue
        keyword, argument = _keyword(word, words)
        match keyword:
            case "has" | "same":
                terms.add(Term(keyword, _continued(argument, words)))
            case "name":
                terms.add(Term(keyword, argument))
            case "account":
                terms.add(Term(keyword, _account(argument)))
            case _ if keyword in options:
                raise TagError(
                    f"'{keyword}:{argument}' repeats the option {keyword}",
                    "Give it once, or join two bindings with ' + '.",
                )
            case _:
                options[keyword] = _option(keyword, argument)
    if not terms:
        raise TagError(f"{written!r} leaves a binding with no term", "Add one, such as app=web.")
    _refuse_contradictions(terms)
    return Binding(Selector(tuple(sorted(terms))), **options)


def _join_leading_key(words: deque[str]) -> None:
    """Makes one word of a `Cost Center=12` that opens a binding, where it continues no value."""
    plain = list(takewhile(_is_plain, words))
    if not plain or plain[0] in _RESERVED or len(plain) == len(words):
        return
    if words[len(plain)].find("=") > 0:
        words.appendleft(" ".join([words.popleft() for _ in range(len(plain) + 1)]))


def _is_plain(word: str) -> bool:
    return word != BREAK and not {"=", ":"} & set(word)


def _continued(text: str, rest: deque[str]) -> str:
    """With the words after it that cannot start a term or option."""
    while rest and _is_plain(rest[0]):
        text += f" {rest.popleft()}"
    return text


def _account(text: str) -> str:
    # The console shows an id as 1111-2222-3333.
    if re.fullmatch("[0-9]{4}(-?[0-9]{4}){2}", text):
        return text.replace("-", "")
    raise TagError(
        f"'account:{text}' is not an account id", "Write 12 digits, such as account:111122223333."
    )


def _equality(word: str, rest: deque[str]) -> Term:
    key, _, value = word.partition("=")
    value = value or _detached_value(rest)
    if not key or not value:
        raise TagError(
            f"{word!r} is an empty term",
            f"Write {key or 'KEY'}=VALUE, or has:{key or 'KEY'} for any value.",
        )
    return Term("=", key, _continued(value, rest))


def _keyword(word: str, rest: deque[str]) -> tuple[str, str]:
    keyword, colon, argument = word.partition(":")
    keyword = keyword.casefold()
    if not colon:
        raise TagError(
            f"{word!r} is a stray word",
            "Write terms as KEY=VALUE, has:KEY, same:KEY or name:NAME; join choices with ' + '.",
        )
    if keyword not in _KEYWORDS:
        close = get_close_matches(keyword, _KEYWORDS, n=1)
        raise TagError(
            f"{word!r} is an unknown option",
            f"Did you mean {close[0]}:{argument}?"
            if close
            else f"Write KEY=VALUE for a tag, or use one of: {', '.join(_KEYWORDS)}.",
        )
    argument = argument or _detached_value(rest)
    if not argument:
        raise TagError(f"{word!r} has nothing after the colon", "Complete it, or delete it.")
    return keyword, argument


def _detached_value(rest: deque[str]) -> str:
    """The `web` of `app= web`, unless the next word is plainly a term or option itself."""
    if not rest or rest[0] == BREAK or "=" in rest[0]:
        return ""
    keyword, colon, _ = rest[0].partition(":")
    return "" if colon and keyword.casefold() in _KEYWORDS else rest.popleft()


def _option(name: str, value: str) -> str:
    word = f"{name}:{value}"
    if name in _CHOICES:
        if value.casefold() in _CHOICES[name]:
            return value.casefold()
        allowed = " or ".join(f"{name}:{choice}" for choice in _CHOICES[name])
        raise TagError(f"{word!r} is an unknown option", f"Write {allowed}.")
    if name == "eni":
        if re.fullmatch("[0-9]{1,2}", value):
            return str(int(value))
        raise TagError(f"{word!r} is not a device index", "Write a number, such as eni:1.")
    if name == "alias":
        if re.fullmatch("[A-Za-z0-9_-]+", value) and not value.isdigit():
            return value
        raise TagError(f"{word!r} is not an alias", "Name an alias, such as alias:live.")
    return _port(word, value)


def _port(word: str, value: str) -> str:
    """A number or a name, with or without `CONTAINER/` before it."""
    named = re.fullmatch(f"({_NAME}/)?({_NAME})", value)
    if named and not named[2].isdigit():
        return (named[1] or "") + named[2].lower()
    return (named[1] or "") + port_number(word, named[2]) if named else port_number(word, value)


def _refuse_contradictions(terms: set[Term]) -> None:
    seen: dict[tuple[str, str], Term] = {}
    for term in sorted(terms):
        about = "" if term.test in ("name", "account") else term.key
        first = seen.setdefault((term.test, about), term)
        if first != term:
            raise TagError(
                f"{str(first)!r} and {str(term)!r} cannot both hold",
                f"Keep one, or ask for either: {first} + {term}.",
            )
