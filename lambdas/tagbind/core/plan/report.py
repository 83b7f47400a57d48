"""Puts stored state into words, for the logs, the sweep and the command."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from tagbind.core.findings import Code, Finding, listed
from tagbind.core.model import Group, Target, Workload
from tagbind.core.model.ledger import Ledger, Refusal
from tagbind.core.tags.keys import TagKeys

LONG_PAUSE = 3600

_REFUSAL_FIXES = {
    Code.QUOTA_FULL: "Raise the quota, or let held removals go ahead: tagbind approve {group}.",
    Code.DRAINING: "Wait for the group's deregistration delay.",
    Code.REJECTED: "Correct what AWS objects to. It is retried until it works.",
}


def timestamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def idle(group: Group, keys: TagKeys, *, paused: bool, observe: bool) -> Finding | None:
    """Why nothing may be written for this group, if that is so."""
    name = group.name
    if paused:
        message = f"tagbind is paused, so {name} is left as it is."
        return Finding(Code.PAUSED, name, message, "Run tagbind resume.")
    if observe or group.policy.observe:
        fix = "Deploy with observe=false." if observe else f"Set {keys.mode} to manage."
        return Finding(Code.OBSERVING, name, f"{name} is observed: nothing is written.", fix)
    return None


def long_pause(since: float, now: float) -> Finding | None:
    """A pause is for emergencies, and one that is forgotten leaves dead targets registered."""
    if now < since + LONG_PAUSE:
        return None
    message = f"tagbind has been paused since {timestamp(since)}. Nothing joins or leaves a group."
    return Finding(Code.PAUSED, "tagbind", message, "Run tagbind resume.", escalated=True)


def of_ledger(group: str, ledger: Ledger) -> Iterator[Finding]:
    """The group's open findings: those of its last plan, and those of the writes that followed."""
    yield from ledger.findings
    refused: dict[tuple[str, bool, Refusal], list[Target]] = defaultdict(list)
    fought: dict[str, list[Target]] = defaultdict(list)
    for entry in ledger.entries:
        if entry.refusal:
            refused[entry.name, entry.wanted, entry.refusal].append(entry.target)
        if entry.strikes > 1 and entry.wanted:
            fought[entry.name].append(entry.target)
    for (name, joining, refusal), targets in refused.items():
        verb = "join" if joining else "leave"
        message = f"{listed(targets, 3)} of {name} cannot {verb} {group}: {refusal.text}"
        fix = _REFUSAL_FIXES[refusal.code].format(group=group)
        yield Finding(refusal.code, name, message.removesuffix(".") + ".", fix)
    for name, targets in fought.items():
        yield Finding(
            Code.CONFLICT,
            name,
            f"Something else keeps removing {listed(targets, 3)} of {name} from {group}. "
            "It is put back at growing intervals.",
            "Find the caller of DeregisterTargets in CloudTrail, and give the group one writer.",
        )


def misplaced(workload: Workload, parents: Iterable[Workload], keys: TagKeys) -> Finding | None:
    """A copied selector is worth a word only when the parent has none of its own."""
    if not workload.copy_of or keys.select not in workload.tags:
        return None
    if any(keys.select in parent.tags for parent in parents):
        return None
    return Finding(
        Code.TAG_MISPLACED,
        workload.name,
        f"{keys.select} on {workload.name} is ignored, as a copy of a tag on {workload.copy_of}.",
        f"Put the tag on {workload.copy_of}." if workload.parents else "Change its value.",
    )
