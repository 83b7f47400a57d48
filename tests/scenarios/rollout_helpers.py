"""A service under traffic, and the words that the scenarios about its deployments share."""

from tests.scenarios.ecs_helpers import GROUP, select
from tests.scenarios.steps import until

TEN_MINUTES = 600


class Release:
    """The service `web`, with a plain task definition: no check, and a quick exit on the signal."""

    def __init__(self, fleets, count=3, groups=1, group=(), tags="", container=(), **service):
        self.fleets, self.sandbox, self.account = fleets, fleets.sandbox, fleets.account
        options = {"type": "ip", "delay": 20} | dict(group)
        self.ports = [8080 + n for n in range(groups)]
        self.groups = [
            self.account.target_group(f"web-{n}", GROUP, port=port, **options)
            for n, port in enumerate(self.ports)
        ]
        self.container = {"stopTimeout": 2} | dict(container)
        self.arn = fleets.service(
            "web", select(tags), definition=self._revision(), count=count, **service
        )
        until(self.sandbox, lambda: all(len(self.healthy(g)) == count for g in self.groups), 400)
        self.sandbox.advance(5)
        self.old = fleets.tasks("web")
        self.old_addresses = self.account.members(self.groups[0])
        for each in self.groups:
            self.sandbox.set_traffic(each, 10)

    def _revision(self):
        return self.fleets.task_definition("web", self.ports, **self.container)

    def deploy(self, **options):
        self.fleets.deploy("web", taskDefinition=self._revision(), **options)
        self.started = self.sandbox.now

    def break_new_tasks(self, port=None):
        """From now on, every task but the first ones fails its checks."""

        def fail(call):
            if call.operation == "RegisterTargets":
                for target in call.params["Targets"]:
                    if target["Id"] not in self.old_addresses:
                        self.sandbox.set_health(target["Id"], port, healthy=False)

        self.sandbox.before_call.append(fail)
        return lambda: self.sandbox.before_call.remove(fail)

    def blip(self, addresses, seconds):
        """These fail their checks for a while, as when a dependency restarts."""
        for healthy in (False, True):
            for address in addresses:
                self.sandbox.set_health(address, healthy=healthy)
            self.sandbox.advance(0 if healthy else seconds)

    def seconds_failing(self, since=0):
        spans = self.sandbox.outages(self.groups[0])
        return sum(span.end - max(span.start, since) for span in spans if span.end > since)

    def healthy(self, group=None):
        health = self.account.health(group or self.groups[0])
        return {target for target, state in health.items() if state == "healthy"}

    @property
    def status(self):
        return self.fleets.service_deployment("web")["status"]

    @property
    def failed(self):
        return sum(self.sandbox.traffic(group).failed for group in self.groups)

    @property
    def rollbacks(self):
        return self.sandbox.calls_to("ecs", "StopServiceDeployment")

    def finish(self, within, status="SUCCESSFUL"):
        """The seconds from the deployment's start to its end."""
        until(self.sandbox, lambda: self.status == status, within)
        return self.sandbox.now - self.started

    def old_running(self):
        return set(self.old) & set(self.fleets.tasks("web"))
