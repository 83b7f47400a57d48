"""What must come about once the faults stop: convergence, silence, and nothing left behind."""

from contextlib import suppress
from math import inf

from botocore.exceptions import ClientError

from tests.scenarios.installation import Installation
from tests.simulation import convergence, table
from tests.simulation.calls import is_unfenced, is_write
from tests.simulation.groups import BUSY_FOR
from tests.simulation.limits import CAREFULLY, DRIFT, LAST_HEALTHY, RETRY, TAG_CHANGE
from tests.simulation.resources import ACCEPT, DNS, FLOOR, HOOK, SELECT
from tests.simulation.services import Service
from tests.simulation.watch import LONGEST_HOLD, Violation

_RENEWALS = ("RecordLifecycleActionHeartbeat", "UpdateTaskProtection")
_STEP = 10
_AUDIT = 45
_SILENT_WITHIN = 900 + LONGEST_HOLD
"""A hold that the oracle excuses may have all of its time still to run."""
_LONGEST_DRAIN = 300


class Ending:
    def __init__(self, estate, watch):
        self._estate, self._watch, self._sandbox = estate, watch, estate.sandbox

    def converge(self):
        """Waits until nothing differs from the oracle. No difference may outlast its promise."""
        first_seen = {}
        while found := dict(convergence.differences(self._estate, self._watch)):
            now = self._sandbox.now
            first_seen = {text: first_seen.get(text, now) for text in found}
            for text, allowed in found.items():
                if now > first_seen[text] + allowed:
                    raise Violation(f"{text}, after {allowed} s")
            self._sandbox.advance(_STEP, finish=False)

    def fall_silent(self):
        """Audits everything, over and over, until an audit writes nothing.

        It cannot be the first. Even with every target in place, the last few minutes' notes and
        released targets have yet to expire.
        """
        self.converge()
        self._outwait_a_quiet_group()
        deadline = self._sandbox.now + _SILENT_WITHIN
        while writes := self._audit():
            if self._sandbox.now > deadline:
                raise Violation(f"tagbind has converged, but still writes: {writes[:3]}")
            self.converge()
        for finding in Installation(self._sandbox).findings():
            if finding.code == "ReadFailed" or "this version" in finding.message:
                raise Violation(f"nothing is failing, but tagbind says: {finding.message}")

    def dismantle(self):
        """Takes every tag of tagbind's away. All that it made must follow."""
        estate = self._estate
        estate.note("every tag is taken away")
        busy = [group for group in estate.groups if not group.gone and group.may_show_traffic()]
        # A busy group empties when its owner says so, or else when its traffic has stopped.
        # To a name, which needs no consent, `none` says so only if it is new.
        ambiguous = any(group.ever(DNS) and "none" in group.ever(ACCEPT) for group in busy)
        closed = busy if estate.random.random() < 0.85 and not ambiguous else []
        for group in busy:
            group.tag({ACCEPT: "none"}) if closed else group.stop_traffic()
        # An instance that the hook holds stays in a group that needs it, with or without traffic.
        waiting = {member.id for member in estate.members() if HOOK in member.actions}
        for group, target in self._watch.ours:
            held = waiting.intersection(self._watch.timeline.members[group, target][-1:])
            if held and not group.gone and group not in closed:
                group.tag({ACCEPT: "none"})
                closed = [*closed, group]
        for resource in (*estate.workloads, *estate.groups):
            for key in (SELECT, FLOOR, DNS, ACCEPT):
                if key in resource.tags and not (key == ACCEPT and resource in closed):
                    resource.untag(key)
        for home in estate.homes.values():
            for arn, tags in list(home.sandbox.world.tags.tags.items()):
                if SELECT in tags:
                    with suppress(ClientError):
                        home.account.untag(
                            arn.rpartition("/")[2] if ":ec2:" in arn else arn, SELECT
                        )
        # A target is forgotten at the first audit after its drain, and its group a sweep later.
        forgetting = _LONGEST_DRAIN + DRIFT + TAG_CHANGE
        deadline = self._sandbox.now + CAREFULLY + forgetting
        if not {*busy} <= {*closed}:
            deadline += BUSY_FOR + self._sandbox.facts.elb_metric_delay + RETRY
        while left := list(convergence.leaks(estate, self._watch)):
            filled = {group for group, target in self._watch.ours if target in group.targets()}
            for group in (g for g in closed if ACCEPT in g.tags and g not in filled):
                group.untag(ACCEPT)
            if self._sandbox.now > deadline:
                raise Violation(left[0])
            self._sandbox.advance(2 * _STEP, finish=False)

    def _outwait_a_quiet_group(self):
        """A busy group's last targets must stay for longer than a quiet one's would."""
        wanted = self._watch.timeline.verdict.required
        if any(group.idle_since == inf and not wanted(group) for group, _ in self._watch.ours):
            self._sandbox.advance(LAST_HEALTHY + RETRY, finish=False)
            self.converge()

    def _audit(self):
        if any(convergence.refused(self._watch, group) for group in self._estate.groups):
            return []  # A refused target is tried again, and its workload read again, for ever.
        polled = self._polled()
        start = len(self._sandbox.calls)
        self._sandbox.invoke("sweeper", {"full": True})
        self._sandbox.advance(_AUDIT, finish=False)
        writes = [(call, table.subject(call)) for call in self._sandbox.calls[start:]]
        return [
            f"{call.operation} {subject or call.params}"
            for call, subject in writes
            if (is_unfenced(call) and not (polled and call.operation in _RENEWALS))
            or (is_write(call) and subject and not any(id in subject for id in polled))
        ]

    def _polled(self):
        """What tagbind must keep looking at, taking a lease each time, for as long as it lasts."""
        estate, verdict = self._estate, self._watch.timeline.verdict
        removals = {g.id for g, target in self._watch.ours if target not in verdict.required(g)}
        instances = {member.group.name for member in estate.members() if HOOK in member.actions}
        releases = {w.name for w in estate.workloads if isinstance(w, Service) and w.superseded()}
        # A rollout's finding stays open for an hour, unless its service is unbound before that.
        notices = {
            finding.resource.rpartition("/")[2]
            for finding in Installation(self._sandbox).findings()
            if finding.code in ("NotHeld", "RolloutFailed")
        }
        return removals | instances | releases | notices
