"""Members that were told to stop, and serve on until their successors are ready.

A *successor* is a member, of any workload, that the group is still waiting for: it is not ready
yet, or has not been launched. Each keeps one leaving member in the group, so a replacement costs no
capacity, and a plain scale-in, which has no successor, waits for nothing.

| The leaving member         | Stays                    | If the group would otherwise be short |
|----------------------------|--------------------------|---------------------------------------|
| is held by the hook        | for REPLACEMENT at most  | for as long as the hook holds it      |
| will stop whatever we do   | not at all               | for STOPPING at most                  |

*Short* means with no healthy target, or with fewer than the floor.

One exception: a busy group's last instances wait a little for a successor that is not known yet.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import inf

from tagbind.core.model import Member, Target
from tagbind.core.model.ledger import Entry, Hold
from tagbind.core.model.records import Record
from tagbind.core.plan import readiness
from tagbind.core.plan.desired import DesiredTarget
from tagbind.core.plan.inputs import DesiredState, PlanInput, Selection, links_here
from tagbind.core.plan.outlook import unlaunched
from tagbind.key import Key

# The two limits in the table above, in seconds.
REPLACEMENT = 600
STOPPING = 300
# A member whose end is known leaves this long before it, so that its last requests can finish.
BEFORE_THE_END = 30
# Seconds to wait for a successor that is not known yet. A new Auto Scaling group may have no event
# until an instance is in service, so it takes a sweep to find it.
UNDISCOVERED = 90


@dataclass(frozen=True, slots=True)
class _Leaver:
    record: Record
    member: Member
    wants: tuple[DesiredTarget, ...]

    @property
    def can_wait(self) -> bool:
        """Whether the hook holds it, or is about to: Auto Scaling drains its own groups first."""
        member = self.member
        reclaimed = 0 < member.ends_at < member.since + REPLACEMENT
        hooked = all(want.link.binding.hook != "off" for want in self.wants)
        return bool(self.record.workload.scaling_groups) and hooked and not reclaimed

    def until(self, *, short: bool) -> float:
        member = self.member
        if not self.can_wait:
            longest = STOPPING if short else -inf
        else:
            longest = inf if short else REPLACEMENT
        return min(member.since + longest, (member.ends_at or inf) - BEFORE_THE_END)


def still_needed(
    inputs: PlanInput, desired: DesiredState, entries: Mapping[Target, Entry], selection: Selection
) -> tuple[list[DesiredTarget], list[Hold]]:
    """The leaving members' targets that stay, and the holds that say why."""
    leavers = _leavers(inputs, desired, entries)
    if not leavers:
        return [], []
    healthy = sum(
        health.serving and (target in selection.kept or target not in entries)
        for target, health in inputs.observed.health.items()
    )
    if not healthy and inputs.traffic and not inputs.traffic.busy:
        leavers = _without_those_let_go(leavers, desired, selection)
    # A group that accepts nothing is meant to be empty, and no replacement could ever join it.
    least = max(0 if inputs.ledger.edits.closed else 1, inputs.ledger.edits.floor)
    needed: list[DesiredTarget] = []
    holds: list[Hold] = []
    # Those that can wait come first: if they keep the group going, the doomed need not.
    for can_wait in (True, False):
        short = healthy + len(needed) < least
        able = [
            leaver
            for leaver in leavers
            if leaver.can_wait == can_wait and inputs.now < leaver.until(short=short)
        ]
        if able:
            staying = _one_for_one(able, _successors(inputs, selection, able, short=short))
            needed += [*leaver.wants for leaver in staying]
            holds += _holds(staying, short=short)
    if least and not healthy and not needed:
        return _awaiting_discovery(inputs, leavers)
    return needed, holds


def _awaiting_discovery(
    inputs: PlanInput, leavers: Iterable[_Leaver]
) -> tuple[list[DesiredTarget], list[Hold]]:
    """A fleet that is emptied under traffic is probably being replaced by one made just now."""
    now, traffic = inputs.now, inputs.traffic
    staying = [each for each in leavers if each.can_wait and now < each.member.since + UNDISCOVERED]
    if inputs.ledger.edits.closed or (traffic and not traffic.busy):
        return [], []
    return [*leaver.wants for leaver in staying], [
        Hold(
            leaver.record.workload.name,
            tuple(want.target for want in leaver.wants),
            leaver.member.since,
            "the group would be left with no healthy target, and a replacement may be on its way",
            "Wait",
            until=leaver.member.since + UNDISCOVERED,
            routine=True,
            traffic_due=None if traffic else now,
        )
        for leaver in staying
    ]


def _leavers(
    inputs: PlanInput, desired: DesiredState, entries: Mapping[Target, Entry]
) -> list[_Leaver]:
    """Those that are still serving here, the latest to be told first."""
    by_member = defaultdict(list)
    for target, want in desired.leaving.items():
        serves = entries[target].wanted and inputs.observed.of(target).serving
        if serves and inputs.ledger.approved < want.member.since:
            by_member[want.record.workload.key, want.member.id].append(want)
    leavers = (_Leaver(wants[0].record, wants[0].member, (*wants,)) for wants in by_member.values())
    return sorted(leavers, key=lambda leaver: (-leaver.member.since, leaver.member.id))


def _without_those_let_go(
    leavers: Iterable[_Leaver], desired: DesiredState, selection: Selection
) -> list[_Leaver]:
    """Once the guards let a quiet group empty, its lost links get no successor to wait for."""
    held = [removal for removal, _ in selection.held]
    let_go = {r.record.key(r.link) for r in desired.removals if r.wants and r not in held}
    return [
        leaver
        for leaver in leavers
        if any(leaver.record.key(want.link) not in let_go for want in leaver.wants)
    ]


def _successors(
    inputs: PlanInput, selection: Selection, leavers: Sequence[_Leaver], *, short: bool
) -> Counter[Key]:
    """How many members each workload has yet to make ready."""
    # A member that was failing long before anyone left is nobody's successor, unless it is all
    # that the group has.
    recent = -inf if short else min(leaver.member.since for leaver in leavers) - REPLACEMENT
    ready = readiness.ready(inputs.warm_up, inputs.observed.health, inputs.now)
    kept = selection.kept
    unready = {
        (want.record.workload.key, want.member.id)
        for target, want in kept.items()
        if target not in ready and max(want.member.since, want.link.since) >= recent
    }
    successors = Counter(key for key, _ in unready - _ready_members(kept, ready))

    replacing = {leaver.record.workload.key for leaver in leavers}
    joining = {removal.record.workload.key for removal, _ in selection.held}
    # Elsewhere a missing member need not be on its way: it may be an instance that was stopped.
    joining |= {
        record.workload.key
        for record, link in links_here(inputs)
        if link.lost is None
        and (
            record.workload.scaling_groups
            or record.workload.key in replacing
            or link.since >= inputs.now - REPLACEMENT
        )
    }
    for key in joining:
        successors[key] += unlaunched(inputs.records[key])
    if short:
        # Even a replacement that may not join counts, as when the group's consent has slipped.
        serving = {(w.record.workload.key, w.member.id) for t, w in kept.items() if t in ready}
        counts = Counter(key for key, _ in serving)
        for key in replacing:
            missing = inputs.records[key].workload.desired - counts[key]
            successors[key] = max(successors[key], missing)
    return successors


def _ready_members(
    kept: Mapping[Target, DesiredTarget], ready: set[Target]
) -> set[tuple[Key, str]]:
    """While a workload changes port, a member may listen on only the old one or only the new."""
    sides = {t: (w.record.workload.key, w.member.id, w.link.lost is None) for t, w in kept.items()}
    lacking = {side for target, side in sides.items() if target not in ready}
    return {(key, member) for key, member, _ in set(sides.values()) - lacking}


def _one_for_one(leavers: Iterable[_Leaver], successors: Counter[Key]) -> list[_Leaver]:
    """Pairs each with a successor of its own workload or, failing that, of another."""
    staying, unpaired = [], []
    for leaver in leavers:
        own = leaver.record.workload.key
        if successors[own]:
            successors[own] -= 1
            staying.append(leaver)
        else:
            unpaired.append(leaver)
    return staying + unpaired[: successors.total()]


def _holds(staying: Iterable[_Leaver], *, short: bool) -> Iterable[Hold]:
    together = defaultdict(list)
    for leaver in staying:
        name, since = leaver.record.workload.name, leaver.member.since
        together[name, since, leaver.until(short=short)].append(leaver)
    for (name, since, until), leavers in together.items():
        yield Hold(
            name,
            tuple(want.target for leaver in leavers for want in leaver.wants),
            since,
            "it is leaving, but its replacement is not ready yet",
            "Make the replacement pass the health check" if short else "Wait",
            until=until if until < inf else None,
            polled=True,
            routine=not short,
        )
