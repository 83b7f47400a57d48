"""What tagbind remembers of a workload: the last read, and what its tags came to."""

import hashlib
import json
from dataclasses import dataclass
from typing import NamedTuple

from tagbind.core.findings import Finding
from tagbind.core.model import Life, Workload
from tagbind.core.tags.selectors import Binding
from tagbind.key import Key

# Seconds for which a lost link keeps its targets: many tools edit a tag by deleting it first.
GRACE = 30
# A link that began up to this many seconds before another was lost counts as its successor.
MOVE_WINDOW = 300


@dataclass(frozen=True, slots=True)
class Rule:
    """A binding of the last valid selector."""

    binding: Binding
    since: float
    matched: bool = True
    waits_until: float = 0  # For `match:one`, while its only match may yet be joined by another.


@dataclass(frozen=True, slots=True)
class Link:
    """A binding that matches a group. Once lost, it stays until the group has let it go."""

    group: str
    binding: Binding
    since: float
    lost: float | None = None  # When it stopped matching.
    withdrawn: bool = False  # It is lost, and the group no longer accepts the workload.

    @property
    def route(self) -> str:
        """All that decides its targets. A new selector with the same route changes nothing."""
        return f"{self.binding.port}|{self.binding.slot}|{self.binding.vpc}"


class LinkKey(NamedTuple):
    """How a link is known in its group's ledger."""

    workload: Key
    route: str


@dataclass(frozen=True, slots=True)
class Record:
    workload: Workload
    rules: tuple[Rule, ...] = ()
    links: tuple[Link, ...] = ()
    created: float = 0
    edited: float = 0  # When its selector last changed or it last lost a link.
    drained: bool = False  # The workload itself is tagged to drain.
    drained_members: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    deleted: tuple[Rule, ...] = ()  # Its last rules, while it has no selector.

    @property
    def groups(self) -> list[str]:
        return sorted({link.group for link in self.links})

    def key(self, link: Link) -> LinkKey:
        return LinkKey(self.workload.key, link.route)

    def successors(self, lost: Link) -> list[Link]:
        """The links that the workload is moving to, having lost this one."""
        return [new for new in self.links if new.lost is None and _replaces(new.since, lost)]

    def stranded_by(self, lost: Link) -> Binding | None:
        """The edited selector that took this link's place and matches nothing yet."""
        for rule in self.rules:
            if not rule.matched and rule.binding != lost.binding and _replaces(rule.since, lost):
                return rule.binding
        return None

    def digest(self) -> str:
        """Changes when something that its groups act on does, and otherwise saves them a pass."""
        workload = self.workload
        members = [m for m in workload.members if m.life != Life.OUT or len(workload.members) == 1]
        desired = any(member.life == Life.LEAVING for member in members) and workload.desired
        drained = self.drained, self.drained_members
        return digest(members, desired, self.rules, self.links, drained, workload.native)


def digest(*facts: object) -> str:
    """Hashes values and no names: digests are stored, so a renaming must not change one."""
    text = json.dumps(facts, default=lambda each: [getattr(each, name) for name in each.__slots__])
    return hashlib.blake2b(text.encode(), digest_size=6).hexdigest()


def _replaces(since: float, lost: Link) -> bool:
    # There is no upper bound: a typo that is mended after an hour is still the same move.
    return lost.lost is not None and since > lost.since and since >= lost.lost - MOVE_WINDOW
