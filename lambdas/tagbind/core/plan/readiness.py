"""Which targets can take a full share of requests: those that are healthy and past slow start.

ELB shows a target in slow start as plain `healthy`, and does not say since when. So whoever waits
for successors keeps a `WarmUp`, passes it through `watch` after each read of health, and asks
`ready`. A late first look errs towards waiting longer.
"""

from collections.abc import Iterable, Mapping

from tagbind.core.model import Health, Life, Target
from tagbind.core.model.ledger import Entry, WarmUp
from tagbind.core.model.records import GRACE
from tagbind.core.plan.inputs import PlanInput, links_here

# A target that is healthy at the first look is taken to have been so since this long after its
# registration. It covers ELB's default of five checks, 30 s apart, twice over.
FIRST_CHECKS = 300
_LONGEST_SLOW_START = 900
# Targets that were registered within this many seconds of each other warm up together.
_TOGETHER = 10


def needs_slow_start(inputs: PlanInput) -> bool:
    """Whether a removal could wait on a successor's slow start, which takes a call to read."""
    observed, now = inputs.observed, inputs.now
    if not observed.group.behind_alb or observed.group.holds_one:
        return False
    if not any(
        (link.lost is not None and now >= link.lost + GRACE)
        or any(m.waits_in and m.life == Life.LEAVING for m in record.workload.members)
        for record, link in links_here(inputs)
    ):
        return False
    entries = [entry for entry in inputs.ledger.entries if entry.wanted]
    oldest = min((entry.at for entry in entries), default=now)
    return any(
        entry.at > oldest + _TOGETHER
        and (
            now < entry.at + FIRST_CHECKS + _LONGEST_SLOW_START
            or not observed.of(entry.target).serving
        )
        for entry in entries
    )


def watch(
    last: WarmUp, health: Mapping[Target, Health], entries: Iterable[Entry], now: float
) -> WarmUp:
    """The warm-up after one more read. Start from `WarmUp(attributes.slow_start)`."""
    if not last.slow_start:
        return last
    registered_at = {entry.target: entry.at for entry in entries}
    since = {}
    for target, state in health.items():
        name = str(target)
        if not state.serving:
            since[name] = 0.0
        elif name in last.healthy_since:
            since[name] = last.healthy_since[name] or now
        elif target in registered_at:
            latest = min(now, registered_at[target] + FIRST_CHECKS)
            if now < latest + last.slow_start:
                since[name] = latest
    return WarmUp(last.slow_start, since)


def ready(warm_up: WarmUp | None, health: Mapping[Target, Health], now: float) -> set[Target]:
    warm_up = warm_up or WarmUp()
    warming = {name for name, at in warm_up.healthy_since.items() if now < at + warm_up.slow_start}
    return {
        target
        for target, state in health.items()
        if state.serving and not (warming and str(target) in warming)
    }
