"""ECS services, and their good and bad releases."""

from tests.simulation.containers import OfTasks
from tests.simulation.fleet import Fleet
from tests.simulation.resources import Standing

DEADLINE = 600
"""A rollout's new members have this long to turn healthy."""
_STRATEGIES = (
    *[{}] * 6,
    {"minimumHealthyPercent": 50},
    {"minimumHealthyPercent": 0, "maximumPercent": 100},
    {"strategy": "BLUE_GREEN", "bakeTimeInMinutes": 1},
    {
        "strategy": "CANARY",
        "bakeTimeInMinutes": 0,
        "canaryConfiguration": {"canaryBakeTimeInMinutes": 1},
    },
)
_AFTER_THE_SHIFT = ("POST_PRODUCTION_TRAFFIC_SHIFT", "BAKE_TIME", "CLEAN_UP")


class Service(OfTasks, Fleet):
    reborn = True
    options = (*OfTasks.options, "hook:off")

    def __init__(self, estate, name, tags, home, mode=None, strategy=None):
        self._bad_revisions, self._failing = set(), {}
        self._strategies = _STRATEGIES if strategy is None else [strategy]
        self._group = f"service:{name}"
        self.ever_run, self.ever_protected = set(), set()
        home.sandbox.world.listeners.append(self._hear)
        super().__init__(estate, name, tags, home, mode)

    def create(self, tags):
        name, random = self.name.removeprefix("main/"), self.estate.random
        copies = random.random() < 0.3
        self.copies_tags |= copies
        self._strategy = random.choice(self._strategies)
        self.id = self.fleets.service(
            name,
            tags,
            definition=self._revision(),
            count=random.randint(1, 3),
            settle=False,
            propagateTags="SERVICE" if copies else "NONE",
            deploymentConfiguration=self._strategy,
        )
        self.name = f"main/{name}"

    @property
    def model(self):
        """ECS's own record of it."""
        return self._runner.resources[self.id]

    def superseded(self):
        return [task for each in self.model.deployments[1:] for task in each.wanted_tasks]

    def newcomers(self):
        return {task.arn for task in self.model.deployments[0].wanted_tasks}

    def can_be_rolled_back(self):
        [release, *earlier] = (each.state["status"] for each in self.model.releases)
        return release == "IN_PROGRESS" and "SUCCESSFUL" in earlier

    def tagged_members(self):
        return [(task.arn, task.tags) for task in self.running()]

    def moves(self):
        return [
            *(self.scale, self.deploy, self.renew, self.renew, self.stop_a_task, self.crash),
            *(self.drain_a_task, self.roll_back, self.think_again),
            self.release_a_bug,
            self.protect_a_task,
            *[self.renew_while_drained] * self.copies_tags,
        ]

    def calm_down(self):
        """The users' own protection would keep a deployment waiting, or the service too large."""
        for task in self.running():
            if task.arn in self.estate.protected and len(self.model.deployments) > 1:
                self._protect(task, protectionEnabled=False)
                self.estate.protected.discard(task.arn)

    def scale(self):
        self._update(desiredCount=self.estate.random.randint(0, 4))

    def deploy(self):
        """A revision that may listen on other ports."""
        self._update(taskDefinition=self._revision())

    def renew(self):
        self._update(taskDefinition=self._revision(same_ports=True))

    def release_a_bug(self):
        revision = self._revision(same_ports=True)
        self._bad_revisions.add(revision)
        self._update(taskDefinition=revision)

    def roll_back(self):
        self.fleets.roll_back(self.model.name)

    def think_again(self):
        """A release is reversed at about the time that its old tasks drain."""
        random = self.estate.random
        self.renew()
        self.estate.sandbox.advance(random.uniform(30, 130), finish=False)
        random.choice([self.roll_back, self.renew])()

    def drain_a_task(self):
        self.toggle_drain(*self.estate.pick(self.tagged_members()))

    def protect_a_task(self):
        """ECS has no conditional write, so no worker may be between its read and its write."""
        task = self.estate.pick(self.running())
        if (
            not self.estate.is_busy()
            and not self._protect(task, protectionEnabled=True)["failures"]
        ):
            self.estate.protected.add(task.arn)
            self.ever_protected.add(task.arn)

    def _protect(self, task, **flag):
        return self.fleets.ecs.update_task_protection(cluster="main", tasks=[task.arn], **flag)

    def _standing(self, task):
        by_its_tags = self.standing_of(task.arn, task.tags)
        by_the_release = self._standing_in_the_release(task)
        if None in (by_its_tags, by_the_release):
            return None
        return by_the_release if by_its_tags is Standing.WANTED else by_its_tags

    def _standing_in_the_release(self, task):
        [release, *earlier] = self.model.releases
        new = task.arn in self.model.deployments[0].tasks
        stage = release.state.get("lifecycleStage")
        if "strategy" in self._strategy and release.ongoing and stage not in _AFTER_THE_SHIFT:
            # Only a release that follows a finished one has a plain blue and a plain green.
            plain = earlier and earlier[0].state["status"] == "SUCCESSFUL"
            if not plain or release.state["status"] != "IN_PROGRESS":
                return Standing.UNSURE
            blue = any(each.running for each in self.superseded())
            return Standing.WANTED if not new else None if blue else Standing.UNSURE
        if new:
            # A failed release's tasks are drained before the rollback.
            overdue = self.sandbox.now >= release.state["startedAt"].timestamp() + DEADLINE
            return Standing.UNSURE if overdue and release.ongoing else Standing.WANTED
        may_empty = self._strategy.get("minimumHealthyPercent") == 0
        needed = self.model.state["desiredCount"] and not may_empty
        return Standing.REPLACED if needed else Standing.UNSURE

    def _hear(self, event):
        detail = event["detail"]
        if detail.get("group") == self._group:
            self.ever_run.add(detail["taskArn"])
            if detail["taskDefinitionArn"] in self._bad_revisions:
                self._spoil(self._runner.resources[detail["taskArn"]])

    def _spoil(self, task):
        """A bad release's task fails its checks. The next task at its address need not."""
        if task.running and task.arn not in self._failing:
            self._failing[task.arn] = [
                (place.id, port)
                for place in self._places_of(task)
                for port in ([None] if task.interface else place.ports.values())
            ]
        for target in self._failing.get(task.arn, ()):
            self.estate.set_health(*target, healthy=not task.running)

    def _tasks(self):
        return self.model.tasks.values()

    def _update(self, **changes):
        self.fleets.ecs.update_service(cluster="main", service=self.id, **changes)

    def _destroy(self):
        self.fleets.ecs.delete_service(cluster="main", service=self.id, force=True)
