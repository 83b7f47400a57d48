"""Workloads and their target groups, under traffic."""

from collections.abc import Iterator
from contextlib import contextmanager

from tagbind_sandbox import Account, Call, Sandbox
from tagbind_sandbox.fleets import Fleets

RATE = 10
SHORT_DELAY, DEFAULT_DELAY = 20, 300
WARM_UP = {"ALB": 20, "NLB": 270}
LINGERS = {"ALB": 10, "NLB": 120}
PATIENCE = 600


class Scene:
    def __init__(self, sandbox: Sandbox, balancer: str, delay: int) -> None:
        sandbox.facts.slow_nlb = True
        self.sandbox, self.balancer, self.delay = sandbox, balancer, delay
        self.warm_up, self.drain = WARM_UP[balancer], max(delay, LINGERS[balancer])
        self.account = Account(sandbox)
        self.fleets = Fleets(self.account)
        self.groups: list[str] = []

    def select(self, app: str, type: str, groups: int = 1) -> dict[str, str]:
        """Creates the groups of one application, and returns the tags that select them."""
        tags = {"app": app, "tagbind:accept": "any"}
        protocol = "TCP" if self.balancer == "NLB" else "HTTP"
        self.groups += [
            self.account.target_group(
                f"{app}-{number}", tags, type=type, port=8080, delay=self.delay, Protocol=protocol
            )
            for number in range(groups)
        ]
        return {"tagbind:select": f"app={app}"}

    def service(self, name: str, tasks: int, groups: int = 1, mode: str = "awsvpc") -> None:
        definition = self.fleets.task_definition(name, stopTimeout=2, mode=mode)
        tags = self.select(name, "ip", groups)
        self.fleets.service(name, tags, definition=definition, count=tasks, settle=False)

    def start_traffic(self, healthy: int) -> None:
        def is_serving(group: str) -> bool:
            return list(self.account.health(group).values()).count("healthy") == healthy

        while not all(map(is_serving, self.groups)):
            self.sandbox.advance(30)
        self.sandbox.advance(30)
        for group in self.groups:
            self.sandbox.set_traffic(group, RATE)

    def break_newcomers(self) -> None:
        """Every target that is registered from now on fails its checks."""

        def spoil(call: Call) -> None:
            if call.operation == "RegisterTargets":
                for target in call.params["Targets"]:
                    self.sandbox.set_health(target["Id"], healthy=False)

        self.sandbox.before_call.append(spoil)

    def failed(self) -> int:
        """The requests that failed, once the load balancers have let go of every leaver."""
        self.sandbox.advance(LINGERS[self.balancer] + 10)
        return sum(self.sandbox.traffic(group).failed for group in self.groups)


@contextmanager
def staged(balancer: str, delay: int = SHORT_DELAY) -> Iterator[Scene]:
    with Sandbox(seed=1, fresh_addresses=True) as sandbox:
        yield Scene(sandbox, balancer, delay)
