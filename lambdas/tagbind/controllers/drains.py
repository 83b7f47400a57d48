"""When a member that is leaving may be stopped without failing a request.

The lifecycle hook holds an instance until then, and task protection holds a task. A drain is over
once the member has been deregistered from every group, each group's drain time has passed, and ELB
no longer lists it. There is no deadline here: each caller has its own.

ELB is asked only once a drain may be over. A failure to read it prolongs the wait and never raises.
"""

from collections.abc import Iterator, Mapping, Sequence

from tagbind.app import App
from tagbind.aws import errors
from tagbind.core.model import Group, Health, Life, Target, Workload
from tagbind.core.model.groups import Attributes
from tagbind.core.model.ledger import Entry, Ledger
from tagbind.core.model.records import Record
from tagbind.core.plan.hooks import managed

POLL = 5
# ELB's clock starts when it takes the call, so a look at the very end could find it still listed.
_SLACK = 1


class Drains:
    """One pass's view of the groups that these workloads are in."""

    def __init__(
        self,
        app: App,
        records: Sequence[Record],
        groups: Mapping[str, Group],
        delays: Mapping[str, int],
    ) -> None:
        """`delays` is the last pass's, which saves reading each group's attributes again."""
        self.delays = dict(delays)
        self._app = app
        self._groups = {arn: groups[arn] for record in records for arn in managed(record, groups)}
        self._unreadable: set[str] = set()
        self._health: dict[str, Mapping[Target, Health] | None] = {}
        self._entries: dict[str, list[tuple[str, Entry]]] = {}
        self._caught_up = True
        ledgers = app.store.ledgers(sorted(self._groups))
        digests = [(record, record.digest()) for record in records]
        for arn in self._groups:
            ledger = ledgers.get(arn, Ledger())
            # A group that has not yet seen a member leave may be registering it at this moment.
            if any(arn in r.groups and ledger.seen.get(r.workload.key) != d for r, d in digests):
                self._caught_up = False
            for entry in ledger.entries:
                self._entries.setdefault(entry.member, []).append((arn, entry))
            for record in records:
                for heir, entry in _inherited(record.workload, ledger):
                    self._entries.setdefault(heir, []).append((arn, entry))

    def longest(self) -> int:
        """The seconds that a drain takes in the slowest of the groups."""
        return max(map(self._seconds, self._groups), default=0)

    def is_serving(self, member: str) -> bool:
        """Whether some group still means to keep it registered."""
        return any(entry.wanted for _, entry in self._entries.get(member, ()))

    def released_at(self, member: str) -> float:
        """When the last group that has let it go did so, or 0."""
        entries = self._entries.get(member, ())
        return max((entry.at for _, entry in entries if not entry.wanted), default=0)

    def quiet_at(self, member: str, remembered: float) -> float:
        """When the load balancers will have stopped sending it new requests, as far as is known.

        Store the answer and pass it in next time. An NLB goes on sending for longer than a ledger
        keeps the entry of a target that ELB no longer lists.
        """
        ends = (
            entry.at + self._groups[arn].drain_seconds(Attributes(delay=0))
            for arn, entry in self._entries.get(member, ())
            if entry.deregistered
        )
        return max([remembered, *ends])

    def next_look(self, member: str, quiet_at: float, now: float) -> float | None:
        """When its drain may have ended, or None if it has."""
        entries = self._entries.get(member, [])
        if not self._caught_up or not all(entry.deregistered for _, entry in entries):
            return now + POLL
        end = max([quiet_at, *(entry.at + self._seconds(arn) for arn, entry in entries)])
        # A delay that could not be read is only a guess, so then ELB's listing decides.
        if now < (quiet_at if self._unreadable else end):
            return now + POLL if self._unreadable else end + _SLACK
        return now + POLL if any(self._is_listed(*pair) for pair in entries) else None

    def _seconds(self, arn: str) -> int:
        if arn not in self.delays and arn not in self._unreadable:
            try:
                self.delays[arn] = self._app.groups.attributes(arn).delay
            except errors.FAILURES as error:
                if errors.is_gone(error):
                    self.delays[arn] = 0
                else:
                    self._unreadable.add(arn)
        known = Attributes(self.delays[arn]) if arn in self.delays else Attributes()
        return self._groups[arn].drain_seconds(known)

    def _is_listed(self, arn: str, entry: Entry) -> bool:
        if arn not in self._health:
            try:
                self._health[arn] = self._app.groups.health(arn)
            except errors.FAILURES as error:
                self._health[arn] = {} if errors.is_gone(error) else None
        health = self._health[arn]
        return health is None or entry.target in health


def _inherited(workload: Workload, ledger: Ledger) -> Iterator[tuple[str, Entry]]:
    """A held instance gets the requests for a dead one's address, if it has been given that."""
    held = {m.id: {each.value for each in m.addresses} for m in workload.members if m.waits_in}
    alive = {member.id for member in workload.members if member.life != Life.OUT}
    for entry in ledger.entries if held else ():
        is_orphan = entry.workload == workload.key and entry.member not in alive
        if is_orphan and entry.target.is_address and not entry.wanted:
            # One that left before EC2 had described it may have any address.
            heirs = (id for id, own in held.items() if entry.target.id in own or not own)
            yield from ((heir, entry) for heir in heirs if heir != entry.member)
