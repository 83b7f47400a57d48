"""What the rollouts controller keeps for one service, and how that follows its deployments."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from tagbind.core.findings import Finding
from tagbind.core.model.groups import Attributes
from tagbind.core.model.ledger import WarmUp
from tagbind.core.rollouts.service import Service
from tagbind.key import Key

# A finding about something that is over stays this long, so that its alarm fires and is looked at.
NOTICE_SECONDS = 3600
# Seconds after its expiry at which a protection is certainly over, whatever the clocks say.
_FORGET_AFTER = 60


@dataclass(frozen=True, slots=True)
class Protection:
    """Protection that tagbind set on a task. ECS records no owner, so the expiry is the proof."""

    expires: float = 0  # As ECS confirmed it. 0: it has not yet.
    at: float = 0  # When tagbind last asked for it.
    # Other expiries that would be tagbind's: those that it asked for and saw no answer to, and
    # the one before the last renewal, which a lagging read may still show.
    asked: tuple[float, ...] = ()


@dataclass(frozen=True, slots=True)
class Progress:
    """How the new tasks are doing in one group."""

    attributes: Attributes = field(default_factory=Attributes)
    warm_up: WarmUp = field(default_factory=WarmUp)
    in_use: bool = True
    healthy: int = 0
    most_healthy: int = 0
    ready: int = 0  # Or the desired count, if the group relies on no old task.
    failing_since: float = 0  # Since when some are registered and no more have turned healthy.


@dataclass(frozen=True, slots=True)
class Notice:
    finding: Finding
    at: float


@dataclass(frozen=True, slots=True)
class Rollout:
    seen: Mapping[Key, str] = field(default_factory=dict)  # See `service.desired_rollouts`.
    deployment: str = ""  # The newest in the service's record. The rest is about this one.
    started: float = 0
    announced: float = 0  # When an event told of a newer one, which the record does not show yet.

    protections: Mapping[str, Protection] = field(default_factory=dict)  # By task.
    was_held: tuple[str, ...] = ()  # Stopped in spite of it, as by StopTask.
    foreign: tuple[str, ...] = ()  # Tasks whose protection is somebody else's.
    ask_again_at: float = 0  # After ECS has refused protection.
    refusal: str = ""  # The error of a call for protection that failed, if one did.
    retired: tuple[str, ...] = ()
    quiet_at: Mapping[str, float] = field(default_factory=dict)  # See `Drains.quiet_at`.
    recalled: tuple[str, ...] = ()  # Retired once, and brought back when their successors failed.
    successors: tuple[str, ...] = ()  # New and ready, to be protected while old tasks drain.

    groups: Mapping[str, Progress] = field(default_factory=dict)
    looked_at: float = 0  # When all of them were last read.
    moved_at: float = 0  # When it was last seen to be getting somewhere.
    read_at: float = 0  # When it last had the service read.
    failure: str = ""  # Why it is to be rolled back.
    service_deployment: str = ""  # The ARN of the one that failed.
    must_drain: bool = False  # Whether new tasks were serving then, and so have to drain first.
    stopped: bool = False  # Whether ECS has accepted the rollback.
    notices: tuple[Notice, ...] = ()

    def held(self, now: float) -> set[str]:
        """The tasks that ECS will not stop."""
        return {task for task, each in self.protections.items() if each.expires > now}

    @property
    def waiting(self) -> set[str]:
        """The protected tasks that have yet to retire."""
        return set(self.protections).difference(self.retired, self.successors)

    def noting(self, finding: Finding, now: float) -> Rollout:
        """With a finding that outlives its cause. The first with each code is the one to keep."""
        if any(notice.finding.code == finding.code for notice in self.notices):
            return self
        return replace(self, notices=(*self.notices, Notice(finding, now)))


def follow(last: Rollout, service: Service, announced: bool, now: float) -> Rollout:
    """The state brought up to date with the service's record, before anything is decided."""
    state = last
    if last.deployment != service.deployment.id or not (service.deploying or last.announced):
        # A deployment's own rollback is the one successor that must not hide what went wrong.
        inherits = last.failure or last.announced or not service.deploying
        state = Rollout(
            deployment=service.deployment.id,
            started=now,
            protections=last.protections,
            foreign=last.foreign,
            refusal=last.refusal if last.announced else "",
            retired=last.retired,
            quiet_at=last.quiet_at,
            moved_at=now,
            notices=last.notices if inherits else (),
        )
    if announced and not state.announced:
        notices = state.notices if state.failure else ()
        state = replace(state, announced=now, ask_again_at=0, successors=(), notices=notices)
    # A rollback makes old tasks the current ones again, and so brings back those that had retired.
    may_retire = service.old | (service.new if state.failure else frozenset())
    may_retire |= service.stopping
    alive = service.old | service.new | service.stopping
    state = replace(
        state,
        protections={
            task: each
            for task, each in state.protections.items()
            if now < max((each.expires, *each.asked)) + _FORGET_AFTER
        },
        retired=tuple(task for task in state.retired if task in may_retire),
        was_held=tuple(sorted(service.stopping.intersection((*last.was_held, *last.protections)))),
        foreign=tuple(task for task in state.foreign if task in alive),
        moved_at=now if service.awaits_shift or state.announced else state.moved_at,
        notices=tuple(
            notice for notice in state.notices if service.bound and now < notice.at + NOTICE_SECONDS
        ),
    )
    return pruned(state, service)


def pruned(state: Rollout, service: Service) -> Rollout:
    """Outside a rollout only what still needs a pass is kept, so that the item is soon erased."""
    if service.deploying or state.announced:
        return state
    return Rollout(protections=state.protections, notices=state.notices)
