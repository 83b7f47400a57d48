"""A workload to read, with what its last read and later events have already said of it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from tagbind.core.model import Address, Member, Note, SourceState, Workload
from tagbind.core.model.requests import RefreshRequest
from tagbind.key import Key

# An event is believed over a read, which may lag. No read lags for this long, so an event that
# reads still contradict was mistaken or made up.
BELIEVED_FOR = 600


@dataclass(frozen=True, slots=True)
class Subject:
    key: Key
    last: Workload | None = None
    notes: Mapping[str, Note] = field(default_factory=dict)  # The newest about each member.
    # When only events about these members prompt the read, the rest may be left as they were.
    focus: frozenset[str] = frozenset()
    retired: frozenset[str] | None = None  # The members that a rollout keeps out. None: as before.
    routine: bool = False  # Nothing suggests a change, so a summary that shows none is enough.
    resumable: bool = False  # Another read will follow if this one leaves part of it as it was.

    @classmethod
    def of(
        cls, key: Key, last: Workload | None, requests: Sequence[RefreshRequest] = ()
    ) -> Subject:
        notes = newest(last.notes if last else {}, ((r.member, r.note) for r in requests if r.note))
        focus = frozenset(request.member for request in requests)
        retired = [frozenset(r.retired) for r in requests if r.retired is not None]
        return cls(
            key,
            last,
            notes,
            focus if last and "" not in focus else frozenset(),
            retired[-1] if retired else None,
            resumable=bool(requests),
        )

    @property
    def members(self) -> dict[str, Member]:
        return {member.id: member for member in self.last.members} if self.last else {}

    @property
    def addresses(self) -> list[Address]:
        return [*member.addresses for member in self.members.values()]

    @property
    def state(self) -> SourceState:
        return self.last.state if self.last else SourceState()

    def as_of(self, now: float) -> Subject:
        """Without the notes that have expired. If any has, the whole workload is to be read."""
        notes = believed(self.notes, now)
        return self if notes == self.notes else replace(self, notes=notes, focus=frozenset())


def believed(notes: Mapping[str, Note], now: float) -> dict[str, Note]:
    return {member: note for member, note in notes.items() if now < note.at + BELIEVED_FOR}


def expiries(workload: Workload) -> list[float]:
    """When each final event that still holds a member back is to be forgotten."""
    notes = (workload.notes.get(member.id) for member in workload.members)
    return [note.at + BELIEVED_FOR for note in notes if note and note.final]


def newest(known: Mapping[str, Note], more: Iterable[tuple[str, Note]]) -> dict[str, Note]:
    """One note for each member. Events arrive out of order, so arrival decides nothing."""
    notes = dict(known)
    for member, note in more:
        notes[member] = max(notes.get(member, note), note, key=lambda n: (n.version, n.at))
    return notes
