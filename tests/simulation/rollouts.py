"""What tagbind may and must do to an ECS deployment or an instance refresh."""

from tests.simulation import oracle
from tests.simulation.resources import DRAIN, SELECT
from tests.simulation.services import DEADLINE, Service
from tests.simulation.timeline import GRACE
from tests.simulation.troubles import AFTERMATH
from tests.simulation.watch import Violation

LONGEST_PROTECTION = DEADLINE + 360
"""The deadline, the longest drain, and time to act on each."""
_NOTICE = 5
"""A task that ECS stops sooner than this after its deployment is superseded cannot be held."""
_SHORT_DRAIN = 30


class Rollouts:
    def __init__(self, estate, watch, traffic):
        self._estate, self._sandbox, self._troubles = estate, estate.sandbox, estate.troubles
        self._watch, self._timeline, self._traffic = watch, watch.timeline, traffic
        self._protected, self._released, self._stopped = set(), set(), set()
        self._refused = {}
        """Service: when ECS last refused to protect one of its tasks."""
        self._crowded = {}
        """Service: when it last had more tasks to hold than ECS will protect."""
        self._sizes = {}
        """Service: its desired count, and since when."""
        self._healthy = set()
        self._superseded = {}
        """Task: since when its deployment has not been the primary one."""
        self._timeline.observers.append(self._sample)
        self._sandbox.after_call.insert(0, self._check)
        estate.listen(self._hear)

    def _check(self, call):
        checks = {
            "UpdateTaskProtection": self._check_protection,
            "DeregisterTargets": self._check_halves,
            "StopServiceDeployment": self._check_rollback,
            "CancelInstanceRefresh": self._check_cancellation,
        }
        if call.took_effect and call.operation in checks:
            checks[call.operation](call)

    def _check_protection(self, call):
        params, reply = call.params, call.reply
        protect, minutes = params["protectionEnabled"], params.get("expiresInMinutes", 120)
        tasks = [task["taskArn"] for task in reply["protectedTasks"]]
        act = f"protects for {minutes} min" if protect else "releases"
        self._estate.note(
            f"tagbind: {act} {[task[-6:] for task in tasks]} {reply['failures'] or ''}"
        )
        for refusal in reply["failures"]:
            if refusal["reason"] == "DEPLOYMENT_BLOCKED":
                self._refused[self._service_of(refusal["arn"])] = self._sandbox.now
        for task in tasks:
            if task in self._estate.protected:
                raise Violation(f"tagbind {act} {task}, whose protection is the users'")
            if protect:
                self._check_warrant(self._service_of(task), minutes)
                self._protected.add(task)
                self._released.discard(task)
            elif task in self._protected:
                self._released.add(task)

    def _check_warrant(self, service, minutes):
        if 60 * minutes > LONGEST_PROTECTION:
            raise Violation(f"tagbind protects a task of {service} for {minutes} minutes")
        if all("hook:off" in text for text in service.ever(SELECT)):
            raise Violation(f"tagbind holds {service}, which has only ever had hook:off")
        groups = [group for group in self._estate.groups if oracle.ever_matched(service, group)]
        if all(group.only_observed for group in groups):
            raise Violation(f"tagbind holds {service}, which has been in no managed group")

    def _check_halves(self, call):
        """If all of its protected tasks drain at once, a rollback leaves a service with none."""
        group, removed = self._estate.subjects_of(call)
        horizon, health = self._troubles.horizon, group.health()
        if group.type != "ip" or group.delay <= _SHORT_DRAIN or self._troubles.within():
            return
        for service in self._services():
            old = {task.arn for task in service.superseded()} & self._protected - self._released
            targets = [t for t in health if any(self._is(group, t, task) for task in old)]
            size, since = self._sizes.get(service, (0, 0))
            is_plain = (
                1 < size <= len(old) <= len(targets)
                and since < horizon
                and any(link[0] is group for link in self._timeline.verdict.links[service])
                and not any(each.edited_since(horizon - GRACE) for each in (service, group))
                and not any(DRAIN in tags for _, tags in service.tagged_members())
                and self._refused.get(service, 0) < min(self._superseded.get(t, 0) for t in old)
            )
            served = is_plain and any((group, t) in self._healthy for t in {*removed} & {*targets})
            if served and all(health[target] == "draining" for target in targets):
                raise Violation(f"all the old tasks of {service} drain from {group} at once")

    def _check_rollback(self, call):
        [(service, release)] = (
            (service, release)
            for service in self._services()
            for release in service.model.releases
            if release.state["serviceDeploymentArn"] == call.params["serviceDeploymentArn"]
        )
        self._estate.note(f"tagbind: rolls back {service}")
        tasks = service.model.tasks.values()
        new = [task.arn for task in tasks if task.state["startedBy"] == release.target.state["id"]]
        self._check_failure(f"rolled back {service}", release.state["startedAt"], new)

    def _check_cancellation(self, call):
        name = call.params["AutoScalingGroupName"]
        self._estate.note(f"tagbind: cancels the refresh of {name}")
        group = self._estate.homes[call.account].registry.groups[name]
        [workload] = (w for w in self._estate.workloads if group in w.scaling_groups())
        started = group.refreshes[0]["StartTime"]
        self._check_failure(f"cancelled the refresh of {name}", started, workload.newcomers())

    def _check_failure(self, act, started, newcomers):
        if self._sandbox.now < started.timestamp() + DEADLINE:
            raise Violation(f"tagbind {act} before its {DEADLINE} s were up")
        ids = {
            t[0] for (_, t), members in self._timeline.members.items() if {*members} & {*newcomers}
        }
        if not ids & self._estate.ever_failing:
            raise Violation(f"tagbind {act}, though no new member has failed a check")

    def _sample(self):
        self._healthy = {
            (group, target)
            for group in self._estate.groups
            if group.delay > _SHORT_DRAIN
            for target, state in group.health().items()
            if state == "healthy"
        }
        for service in self._services():
            size = service.model.state["desiredCount"]
            if self._sizes.get(service, (None,))[0] != size:
                self._sizes[service] = size, self._sandbox.now
            old = {task.arn for task in service.superseded()}
            held = old | {task.arn for task in service.model.protected}
            if len(held) > size:
                self._crowded[service] = self._sandbox.now
            for task in service.running():
                if task.arn in old:
                    self._superseded.setdefault(task.arn, self._sandbox.now)
                else:
                    self._superseded.pop(task.arn, None)

    def _hear(self, event):
        task = event["detail"].get("taskArn")
        by_ecs = event["detail"].get("stopCode") == "ServiceSchedulerInitiated"
        if by_ecs and task in self._superseded and task not in self._stopped:
            self._stopped.add(task)
            self._judge_stop(self._service_of(task), task, self._superseded[task])

    def _judge_stop(self, service, task, since):
        """ECS is replacing the task. Unless tagbind could not hold it, it has drained."""
        now, released = self._sandbox.now, task in self._released
        if service.model.state["status"] != "ACTIVE" or service.had_hook_off(since - AFTERMATH):
            return
        # ECS protects one set of tasks at a time, so a draining task gives way to a later release.
        release, primary = service.model.releases[0].state, service.model.deployments[0].state
        overtaken = max(release["startedAt"], primary["createdAt"]).timestamp() > since + _NOTICE
        draining = not any(self._is(*key, task) for key in self._watch.ours)
        if self._crowded.get(service, 0) >= since or (overtaken and draining):
            return
        unable = (
            self._troubles.within(now - since + AFTERMATH)
            or now - since < _NOTICE
            or self._refused.get(service, 0) >= since
            or task in service.ever_protected
        )
        if unable and not released:
            return

        def excused(group):
            # A task that joined during the deployment may have come too late to be held.
            joined = [
                t for (g, x), t in self._watch.ours.items() if g is group and self._is(g, x, task)
            ]
            return not released and any(time > since for time in joined)

        why = "tagbind released it too soon" if released else "tagbind did not hold it"
        self._traffic.blame(task, f"ECS replaces a task of {service}, and {why}", excused)

    def _is(self, group, target, task):
        return self._timeline.members[group, target][-1:] == [task]

    def _services(self):
        return [w for w in self._estate.workloads if isinstance(w, Service)]

    def _service_of(self, task):
        [service] = (service for service in self._services() if task in service.ever_run)
        return service
