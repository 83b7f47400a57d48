"""What a kind of workload must provide."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import ClassVar, NamedTuple

from tagbind.aws.clients import Clients
from tagbind.core.model import Life, Member, Note, Workload
from tagbind.core.tags.keys import TagKeys
from tagbind.key import Key
from tagbind.settings import Settings
from tagbind.sources.events import Event, EventRule, IfUnknown, RoutedEvent
from tagbind.sources.subject import Subject, believed, newest

__all__ = [
    "LAG",
    "Event",
    "EventRule",
    "IfUnknown",
    "Permission",
    "RoutedEvent",
    "Source",
    "Subject",
    "dated",
]

# AWS's reads are eventually consistent: something seen this recently may be missing from the next.
LAG = 30


class Permission(NamedTuple):
    action: str  # Such as `ecs:DescribeTasks`.
    resource: str = ""  # The end of an ARN, such as `task/*`. Empty if IAM cannot limit the call.


class Source(ABC):
    """One kind of workload, in one account."""

    kind: ClassVar[str]  # In its workloads' keys.
    title: ClassVar[str]  # As a sentence would call one: "Auto Scaling group".
    # Its ARNs' service and resource type. Empty if the tagging index does not list it.
    resource: ClassVar[tuple[str, str] | tuple[()]] = ()
    # The stack's rules and read permissions are made from these two.
    events: ClassVar[tuple[EventRule, ...]] = ()  # Tag events are handled for every kind alike.
    permissions: ClassVar[tuple[Permission, ...]] = ()

    service: ClassVar[str]  # Whose bulkhead its reads use: a boto3 service name, or "dns".
    batch: ClassVar[int] = 1  # How many workloads one read takes.
    audit_batch: ClassVar[int] = 10
    # With one job for the kind, a burst costs a few calls. With one for each workload, a slow
    # workload delays no other.
    shares_job: ClassVar[bool] = False
    # Whether a read that has lost a member, address or listener is repeated before it is believed.
    # A source whose members come and go with events decides that for itself, member by member.
    rereads_losses: ClassVar[bool] = False
    has_parts: ClassVar[bool] = False  # Whether `parts` ever gives any.
    # The focus of the reads that `recheck` asks for. Empty: they are of the whole workload.
    recheck_focus: ClassVar[str] = ""
    crosses_accounts: ClassVar[bool] = True  # Whether another account's group can take one.
    resolves: ClassVar[bool] = False  # Whether its addresses come from DNS.

    id_pattern: ClassVar[str] = ""  # Matches the ids that only this kind has, such as `i-...`.
    can_be_member: ClassVar[bool] = False  # Whether a parent lists it among its members.

    def __init__(self, clients: Clients, keys: TagKeys, settings: Settings, account: str) -> None:
        self.account = account
        self.clients = clients
        self.keys = keys
        self.settings = settings

    # Reading.

    def read(self, subjects: Sequence[Subject], now: float) -> Iterator[Workload]:
        """The workloads as they are now. Leaves out only those that do not exist."""
        by_key = {subject.key: subject.as_of(now) for subject in subjects}
        doubtful = []
        for workload in self.fetch(list(by_key.values()), now):
            subject = by_key[workload.key]
            if self.rereads_losses and subject.last and _loses(subject.last, workload):
                doubtful.append(subject)
            else:
                yield self._labelled(workload)
        if doubtful:
            yield from map(self._labelled, self.fetch(doubtful, now))

    @abstractmethod
    def fetch(self, subjects: Sequence[Subject], now: float) -> Iterator[Workload]:
        """Reads from the owning service, believing a subject's notes over a reply that lags.

        If nothing has changed, a workload must equal its `last`.
        """

    def recheck(self, workload: Workload, now: float) -> float | None:
        """Seconds after which to read it again, when it expects a change that has no event."""
        return None

    def list_changed(self, known: Mapping[Key, Workload]) -> Iterable[Key]:
        """On each sweep: those that may have changed in a way the tagging index cannot show."""
        return ()

    def fallback(self, last: Workload, notes: Mapping[str, Note], now: float) -> Workload:
        """The best that is known while `read` fails. It may call other services."""
        return self._apply(last, notes, now)

    # Events.

    def apply_events(self, last: Workload, notes: Mapping[str, Note], now: float) -> Workload:
        """The last read, with the members that final events name leaving or out. Makes no call."""
        return self._apply(last, believed(notes, now), now)

    def after_event(self, member: Member, note: Note) -> Member:
        """What a final event makes of a member that is not yet out."""
        return replace(member, life=Life.OUT, state=note.fact)

    def _apply(self, last: Workload, notes: Mapping[str, Note], now: float) -> Workload:
        # The notes are stored with the workload, so that a read that lags cannot undo them.
        kept = newest(last.notes, ((id, note) for id, note in notes.items() if note.final))
        members = (
            dated(self.after_event(member, kept[member.id]), member, now)
            if member.id in notes and notes[member.id].final and member.life != Life.OUT
            else member
            for member in last.members
        )
        return replace(last, members=tuple(members), notes=kept)

    def parts(self, workload: Workload) -> Iterable[Key]:
        """The keys by which events name its parts, so that they reach it with no read."""
        return ()

    def owner(self, key: Key) -> Key | None:
        """For `IfUnknown.ASK`: the workload to read on this one's behalf, if there is one."""
        return None

    # Names.

    def key(self, id: str) -> Key:
        return Key(self.account, self.kind, id)

    def member_id(self, key: Key) -> str:
        """Its id among its parent's members, if news of it lets the parent skip the others."""
        return ""

    def identify(self, arn: str, path: str) -> Key | None:
        """The key for an ARN of this kind. `path` is what follows the resource type."""
        return self.key(path)

    @classmethod
    def name_of(cls, key: Key) -> str:
        """What a person calls it within its account."""
        return key.id

    @classmethod
    def read_with(cls, key: Key) -> str:
        """Workloads with the same answer can share a call, so they are audited together."""
        return str(key)

    def label(self, key: Key) -> str:
        """What findings and the history call it: `NAME`, or `ACCOUNT/NAME` in a member account."""
        name = self.name_of(key)
        return name if key.account == self.settings.account else f"{key.account}/{name}"

    def _labelled(self, workload: Workload) -> Workload:
        if self.account == self.settings.account:
            return workload
        name = self.label(workload.key)
        findings = tuple(replace(finding, resource=name) for finding in workload.findings)
        return replace(workload, name=name, findings=findings)

    def look_up(self, text: str) -> Iterable[Key]:
        """What a typed name may stand for, at the cost of one call at most. A read confirms it."""
        return ()


def _loses(last: Workload, read: Workload) -> bool:
    def offered(workload: Workload) -> set[object]:
        return {each for m in workload.members for each in (*m.addresses, *(m.listeners or ()))}

    return not read.gone and not offered(last) <= offered(read)


def dated(member: Member, last: Member | None, now: float) -> Member:
    """The member, with the time at which it was first seen as it is now."""
    same = last and (last.waits_in or last.life) == (member.waits_in or member.life)
    return replace(member, since=last.since if last and same else now)
