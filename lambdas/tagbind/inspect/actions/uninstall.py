"""Takes back what `cdk destroy` knows nothing of.

The table stays truthful throughout, so `tagbind resume` undoes all of it.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from tagbind.controllers.lifecycle_hook.controller import HookState
from tagbind.controllers.names import HOOK, ROLLOUT
from tagbind.controllers.rollouts import protector
from tagbind.core.findings import Code, Finding, listed
from tagbind.core.model import group_name
from tagbind.core.rollouts.state import Rollout
from tagbind.inspect.actions.purge import purge_group
from tagbind.inspect.actions.switches import pause
from tagbind.inspect.installation import Installation
from tagbind.inspect.stored import Stored
from tagbind.key import Key
from tagbind.resync.snapshot import Snapshot
from tagbind.sources.autoscaling.hooks import Hooks
from tagbind.workqueue.lease import LEASE_SECONDS


@dataclass(frozen=True, slots=True)
class Uninstalled:
    hooks: list[str]  # The Auto Scaling groups that lost theirs.
    tasks_released: list[str]
    deregistered: dict[str, list[str]]  # Targets, by group.
    unmanaged: dict[str, list[str]]
    permissions_left: list[str]
    findings: list[Finding]  # What AWS refused.


class Uninstallation:
    """What there is to take back. Nothing is written until `run`."""

    def __init__(self, aws: Installation) -> None:
        aws.require()
        self._aws, snapshot = aws, Stored(aws).whole
        self.hooks = list(_hooked(aws, snapshot))
        self.protected = sum(
            len(state.held(aws.now)) for state in _rollouts(aws, snapshot).values()
        )
        # Only the deployment can reach these, and it cannot while it is paused.
        self.hooks_left = sorted(
            f"{key.account}/{key.id}"
            for key, state in snapshot.states(HOOK, HookState).items()
            if key.account != aws.app.settings.account and state.hook and state.hook.ours
        )
        self.targets = sum(map(len, _owned(snapshot).values()))
        self.permissions = len(_grants(snapshot))

    def run(self, *, purge: bool) -> Uninstalled:
        aws = self._aws
        pause(aws)
        _let_passes_end(aws)
        snapshot = Stored(aws).whole
        hooked = list(_hooked(aws, snapshot))
        for name in aws.track(hooked, "Removing hooks"):
            Hooks(aws.app.clients, aws.app.keys, name).remove()
        before = _owned(snapshot)
        released, findings = _release(aws, list(_rollouts(aws, snapshot)))
        if purge:
            existing = {group.arn for group in aws.app.groups.describe(snapshot.ledgers.keys())}
            for arn in aws.track(sorted(snapshot.ledgers), "Deregistering"):
                findings += purge_group(aws, arn, exists=arn in existing)
            snapshot = Stored(aws).whole
        left = _owned(snapshot)
        gone = {g: [t for t in some if t not in left.get(g, ())] for g, some in before.items()}
        gone = {group: targets for group, targets in gone.items() if targets}
        return Uninstalled(hooked, released, gone, left, _grants(snapshot), findings)


def _hooked(aws: Installation, snapshot: Snapshot) -> Iterator[str]:
    """The Auto Scaling groups whose hook tagbind installed. One that the user declared stays."""
    own = aws.app.settings.account
    names = {key.id for key in snapshot.states(HOOK, HookState) if key.account == own}
    for key, record in snapshot.records.items():
        names.update(record.workload.scaling_groups if key.account == own else ())
    for name in aws.track(sorted(names), "Looking for hooks"):
        if (hook := Hooks(aws.app.clients, aws.app.keys, name).find()) and hook.ours:
            yield name


def _rollouts(aws: Installation, snapshot: Snapshot) -> dict[Key, Rollout]:
    """Those that protect tasks within reach. A member account's protection soon expires."""
    states = snapshot.states(ROLLOUT, Rollout).items()
    return {k: s for k, s in states if s.protections and k.account == aws.app.settings.account}


def _release(aws: Installation, services: list[Key]) -> tuple[list[str], list[Finding]]:
    """The tasks that are no longer protected, and what ECS refused."""
    released, findings = [], []
    states = aws.app.store.states(ROLLOUT, services, Rollout)
    for key in aws.track(sorted(states), "Releasing tasks"):
        before = states[key]
        after = protector.clear(aws.app.clients, key, before, sorted(before.protections))
        # So that `resume` protects them again, and does not take them for held.
        states.save(key, after)
        released += sorted(before.held(aws.now) - after.protections.keys())
        if after.protections:
            message = f"ECS did not release {listed(after.protections, 3)} of {key.id}."
            fix = "Run this again, or wait for their protection to expire."
            findings.append(Finding(Code.REJECTED, key.id, message, fix))
    return released, findings


def _owned(snapshot: Snapshot) -> dict[str, list[str]]:
    return {
        group_name(arn): targets
        for arn, ledger in sorted(snapshot.ledgers.items())
        if (targets := [str(entry.target) for entry in ledger.entries if not entry.deregistered])
    }


def _grants(snapshot: Snapshot) -> list[str]:
    return [*ledger.grants for ledger in snapshot.ledgers.values()]


def _let_passes_end(aws: Installation) -> None:
    """A pass that began before the pause may still write. None outlives its lease."""
    running = aws.app.jobs.all()
    tokens = {job.fencing_token for job in running.values()}
    for _ in range(LEASE_SECONDS):
        busy = [
            job.key
            for job in running.values()
            if job.fencing_token in tokens and job.is_running(aws.now)
        ]
        if not busy:
            return
        aws.progress(f"Waiting for the jobs that are still running: {len(busy)}")
        time.sleep(1)
        running = aws.app.jobs.all()
