"""Workloads and their members, in the same terms whichever service they were read from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from tagbind.core.findings import Finding
from tagbind.core.model.deployments import Deployment
from tagbind.core.model.states import SourceState
from tagbind.key import Key


class Life(StrEnum):
    SERVING = "serving"
    LEAVING = "leaving"  # Told to stop, but able to serve until a replacement is healthy.
    OUT = "out"


@dataclass(frozen=True, slots=True)
class Address:
    """One way to register a member: `value` is the target id for groups of this type."""

    value: str
    type: str = "ip"
    family: str = "ipv4"
    slot: str = ""  # See `Binding.slot`.


@dataclass(frozen=True, slots=True)
class Port:
    """Container ports `first` to `last`, reached from `host` upwards."""

    container: str
    first: int
    last: int
    host: int
    protocol: str = "tcp"
    name: str = ""


@dataclass(frozen=True, slots=True)
class Member:
    id: str
    addresses: tuple[Address, ...] = ()
    vpc: str = ""  # Empty when only the address can tell.
    life: Life = Life.SERVING
    state: str = ""  # Why it is not serving, as the end of "it is ...".
    since: float = 0  # When it was first seen serving, leaving or waiting on a hook.
    drain: str | None = None  # Its own drain tag, unparsed.
    copied_drain: bool = False  # That tag is only a copy of its workload's, so it ends with that.
    ports: tuple[Port, ...] | None = None  # Tasks only.
    listeners: tuple[int, ...] | None = None  # Load balancers only.
    current: bool = True  # Of the service's newest deployment.
    revision: str = ""  # The deployment or task set that started it.
    unproven: bool = False  # New in a deployment, and yet to pass its container health check.
    waits_in: str = ""  # The Auto Scaling group whose termination hook may be holding it.
    ends_at: float = 0  # When it will be stopped whatever tagbind does, as a Spot warning says.


@dataclass(frozen=True, slots=True)
class Note:
    """What an event said of one member. A read may lag behind it, or never show it at all."""

    at: float
    fact: str = ""
    version: int = 0
    final: bool = False  # The member is ending, and nothing can reverse that. It needs no read.
    group: str = ""  # The Auto Scaling group that sent the event, if one did.


@dataclass(frozen=True, slots=True)
class Workload:
    key: Key
    name: str  # `ACCOUNT/NAME` in a member account.
    tags: Mapping[str, str] = field(default_factory=dict)
    types: tuple[str, ...] = ()  # The target types it can be registered as.
    options: tuple[str, ...] = ()  # Its kind's, besides `match`. "named-port" allows port:NAME.
    members: tuple[Member, ...] = ()
    vpc: str = ""  # Where its members will be, for as long as it has none.
    desired: int = 1
    parents: tuple[Key, ...] = ()  # The workloads that it is a member of.
    copy_of: str = ""  # Set while its selector is only a copy of that resource's.
    is_alias: bool = False  # It is only another name for its parent.
    native: tuple[str, ...] = ()  # Groups that its own service fills.
    deployment: Deployment | None = None
    scaling_groups: tuple[str, ...] = ()
    host: str = ""  # Set for a DNS name, which groups ask for in place of being selected.
    # Its members hold data of their own, as a database's do, so a group takes one such workload.
    exclusive: bool = False
    gone: bool = False  # Terminated: it still describes, but will never serve again.
    notes: Mapping[str, Note] = field(default_factory=dict)  # By member.
    state: SourceState = field(default_factory=SourceState)
    findings: tuple[Finding, ...] = ()
    warnings: tuple[str, ...] = ()

    def is_itself(self, member: str) -> bool:
        """Whether that member is the whole workload, as a lone instance is."""
        return self.name in (member, f"{self.key.account}/{member}")
