"""What a command is asked about: a group, a workload, or one member of a workload."""

from dataclasses import dataclass

from tagbind.core.model import GROUP, group_name
from tagbind.core.model.ledger import Entry
from tagbind.inspect.installation import Installation
from tagbind.key import Key
from tagbind.sources.registry import KINDS


@dataclass(frozen=True, slots=True, order=True)
class Resource:
    key: Key
    whole: str  # The name of the group or workload, as findings and the history have it.
    member: str = ""

    @classmethod
    def of(cls, aws: Installation, key: Key, member: str = "") -> Resource:
        if key.kind == GROUP:
            return cls(key, group_name(key.id))
        return cls(key, aws.app.sources.of(key).label(key), member)

    @property
    def is_group(self) -> bool:
        return self.key.kind == GROUP

    @property
    def name(self) -> str:
        return self.member or self.whole

    @property
    def title(self) -> str:
        titles = {GROUP: "target group"} | {kind: source.title for kind, source in KINDS.items()}
        whole = f"{titles.get(self.key.kind, 'workload')} {self.whole}"
        return f"{self.member}, of the {whole}" if self.member else whole

    @property
    def unambiguous(self) -> str:
        """What to type for it where several things share a name."""
        return self.member or f"{self.key.kind}:{self.whole}"

    def owns(self, entry: Entry) -> bool:
        """Whether an entry concerns it. A group is concerned by all of its own ledger."""
        if self.member:
            return entry.member == self.member
        # An instance may be there for another workload: as a former member, or as a host of tasks.
        is_there = self.key.id in (entry.member, entry.target.id)
        return self.is_group or entry.workload == self.key or is_there
