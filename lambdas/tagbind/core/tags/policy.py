"""What a target group's own tags ask for. A tag that is invalid leaves its last good value."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from tagbind.core.findings import Finding
from tagbind.core.tags.grammar import TagError, parse_accept, parse_choice, parse_count
from tagbind.core.tags.hosts import parse_host_names, plain_host_names
from tagbind.core.tags.keys import TagKeys
from tagbind.core.tags.selectors import HostName, Selector


@dataclass(frozen=True, slots=True)
class Policy:
    opted_in: bool = False
    accept: tuple[Selector, ...] = ()
    observe: bool = False
    floor: int = 0
    names: tuple[HostName, ...] = ()
    names_invalid: bool = False
    # The keys of the safety tags that cannot be read. No live target leaves while there is one.
    unreadable: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()

    @property
    def accept_text(self) -> str:
        return " + ".join(map(str, self.accept)) or "none"


def read_policy(name: str, tags: Mapping[str, str], keys: TagKeys, last: Policy | None) -> Policy:
    # With no good mode to fall back on, the safe reading of a bad one is to write nothing.
    last = last or Policy(observe=True)
    invalid: dict[str, Finding] = {}

    def read[T](key: str, parse: Callable[[str], T], default: T, last_good: T) -> T:
        try:
            return parse(tags[key]) if key in tags else default
        except TagError as error:
            invalid[key] = error.finding(name, key)
            return last_good

    # Kept while the tag is absent too, which may be half of an edit. It then admits nobody.
    accept = read(keys.accept, parse_accept, last.accept, last.accept)
    observe = read(keys.mode, _is_observe, False, last.observe)
    floor = read(keys.min_healthy, parse_count, 0, last.floor)
    names = read(keys.dns, parse_host_names, (), last.names)
    if keys.dns in invalid:  # One malformed name does not keep out the others.
        names = tuple(dict.fromkeys((*names, *plain_host_names(tags[keys.dns]))))
    return Policy(
        opted_in=keys.accept in tags,
        accept=accept,
        observe=observe,
        floor=floor,
        names=names,
        names_invalid=keys.dns in invalid,
        unreadable=tuple(key for key in (keys.mode, keys.min_healthy) if key in invalid),
        findings=(*invalid.values(), *keys.misspelt(name, filter(keys.is_ours, tags))),
    )


def _is_observe(text: str) -> bool:
    return parse_choice(text, "observe", "manage") == "observe"
