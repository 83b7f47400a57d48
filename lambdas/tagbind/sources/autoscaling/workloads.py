"""One or more Auto Scaling groups as a workload, once their members are known."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from tagbind.core.findings import Code, Finding, listed
from tagbind.core.model import Member, Workload
from tagbind.sources.autoscaling.lifecycle import AWAITING_ROOT_VOLUME, SUSPENDED
from tagbind.sources.autoscaling.listing import ADD_TO_LOAD_BALANCER, ScalingGroup
from tagbind.sources.source import Subject


def assemble(
    subject: Subject,
    tags: Mapping[str, str],
    groups: Sequence[ScalingGroup],
    members: tuple[Member, ...],
    unreadable: Collection[str],
) -> Workload:
    key, last = subject.key, subject.last
    # Nothing else will fill the place of a member that awaits a new root volume. If that place
    # counted as desired, the member would be kept serving while it waits for itself.
    rebooting = sum(member.state in AWAITING_ROOT_VOLUME for member in members)
    return Workload(
        key,
        key.id,
        tags,
        types=("instance", "ip"),
        options=("port", "vpc", "eni", "hook"),
        members=members,
        parents=last.parents if last else (),
        vpc=max((m.vpc for m in members), default="") or (last.vpc if last else ""),
        desired=max(sum(group.desired for group in groups) - rebooting, 0),
        native=tuple(sorted([*group.native for group in groups])),
        scaling_groups=tuple(sorted(group.name for group in groups)),
        findings=tuple(_findings(key.id, members, unreadable)),
    )


def _findings(
    name: str, members: Sequence[Member], unreadable: Collection[str]
) -> Iterator[Finding]:
    if barred := [member.id for member in members if member.state == SUSPENDED]:
        yield Finding(
            Code.NOT_READY,
            name,
            f"{listed(barred, 3)} of {name} cannot join while {ADD_TO_LOAD_BALANCER} is suspended.",
            f"Resume {ADD_TO_LOAD_BALANCER} when they are to take traffic.",
        )
    if unreadable:
        yield Finding(
            Code.READ_FAILED,
            name,
            f"EC2 does not answer for the zone of {listed(unreadable, 3)} of {name}. "
            "Those stay as they were, and members in other zones come and go as usual.",
            "It is retried. If it lasts, check AWS Health.",
        )
