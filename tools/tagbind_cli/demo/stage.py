"""Where the scenes are played. It reports what the handlers called and what ELB then showed."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

from tagbind.core.findings import listed
from tagbind.core.model import Target, group_name
from tagbind.inspect import Installation
from tagbind_cli.commands.explain import explain
from tagbind_cli.result import PROBLEM, Stop
from tagbind_cli.screen import Screen
from tagbind_sandbox import Account, Call, Sandbox, transport
from tagbind_sandbox.fleets import Fleets

_LONGEST_WAIT = 700
_LABEL = 9

# A target's health in a group, or an instance's state in an Auto Scaling group.
type States = dict[tuple[str, str], str]


class Stage:
    def __init__(self, sandbox: Sandbox, screen: Screen) -> None:
        self.sandbox, self.screen = sandbox, screen
        self.account = Account(sandbox)
        self.fleets = Fleets(self.account)
        self.lines: list[dict[str, object]] = []
        self.groups: dict[str, str] = {}  # ARNs by name.
        self.scaling_groups: list[str] = []
        self._acted = sandbox.now
        self._told = 0  # How many of the handlers' calls have been reported.
        self._seen: States = {}

    def group(self, name: str, tags: Mapping[str, str], type: str = "instance") -> str:
        """A new target group that has opted in, with a listener that routes to it."""
        tags = {**tags, "tagbind:accept": "any"}
        self.groups[name] = self.account.target_group(name, tags, type=type, delay=30)
        self.you(f"create the target group {name}: {_written(tags)}")
        return self.groups[name]

    def tag(self, resource: str, selector: str, name: str = "") -> None:
        self.account.tag(resource, {"tagbind:select": selector})
        self.you(f"tag {name or resource}: tagbind:select = {selector}")

    def you(self, text: str) -> None:
        """Says what the user has just done. Retry times count from here."""
        self._acted = self.sandbox.now
        self._say(text, None, "cyan")

    def explain(self, resource: str) -> None:
        self.you(f"run tagbind explain {resource}")
        aws = Installation(transport.session().client, self.screen.progress)
        result = explain(aws, self.screen, resource)
        self.lines[-1]["steps"] = result.data["steps"]

    def show(self, group: str) -> None:
        targets = self.account.health(self.groups[group])
        left = listed(f"{_target(*target)} ({state})" for target, state in targets.items())
        self._say(f"{group} holds {left}", self.sandbox.now, "")

    def show_traffic(self, group: str) -> None:
        traffic = self.sandbox.traffic(self.groups[group])
        text = f"{group} has served {traffic.served} requests, and {traffic.failed} failed"
        self._say(text, self.sandbox.now, "")

    def healthy(self, group: str) -> int:
        return list(self.account.health(self.groups[group]).values()).count("healthy")

    def size(self, group: str) -> int:
        return len(self.account.health(self.groups[group]))

    def watch(self, until: Callable[[], bool]) -> None:
        """Lets time pass, a second at a time, and reports each write and each change of state."""
        deadline = self.sandbox.now + _LONGEST_WAIT
        while not until():
            if self.sandbox.now > deadline:
                raise Stop(f"The scene did not end in {_LONGEST_WAIT} s.", status=PROBLEM)
            self.sandbox.advance(1)
            calls, self._told = self.sandbox.calls[self._told :], len(self.sandbox.calls)
            for call in calls:
                if text := _write(call):
                    self._say(f"tagbind {text}", call.time, "green")
            for text in self._changes():
                self._say(text, self.sandbox.now, "")

    def _changes(self) -> Iterator[str]:
        states: States = {
            (name, _target(*target)): state
            for name, arn in self.groups.items()
            for target, state in self.account.health(arn).items()
        }
        for name in self.scaling_groups:
            states |= {(name, id): state for id, state in self.fleets.states(name).items()}
        alike = defaultdict(list)
        for place, who in states | self._seen:
            state = states.get((place, who), "gone")
            # A write that was just reported says as much as these do.
            if state not in (self._seen.get((place, who)), "initial", "draining"):
                alike[place, state].append(who)
        self._seen = states
        for (place, state), some in alike.items():
            verb = "is" if len(some) == 1 else "are"
            yield f"{listed(some)} {verb} {state} {'from' if state == 'gone' else 'in'} {place}"

    def _say(self, text: str, at: float | None, colour: str) -> None:
        after = None if at is None else round(at - self._acted, 1)
        self.lines.append({"after_seconds": after, "text": text})
        label = "You" if after is None else f"+{after} s"
        self.screen.line(text, f"{label:>{_LABEL}}  ", colour)


def _write(call: Call) -> str | None:
    params = call.params
    match call.operation if call.error is None else "":
        case "RegisterTargets" | "DeregisterTargets":
            targets = listed(_target(each["Id"], each.get("Port")) for each in params["Targets"])
            verb = "registers {} in" if call.operation == "RegisterTargets" else "removes {} from"
            return f"{verb.format(targets)} {group_name(params['TargetGroupArn'])}"
        case "PutLifecycleHook":
            return "puts the hook {LifecycleHookName} on {AutoScalingGroupName}".format(**params)
        case "UpdateTaskProtection":
            verb = "protects" if params["protectionEnabled"] else "releases"
            return f"{verb} the {len(params['tasks'])} old tasks"
        case "StopServiceDeployment":
            return "has ECS roll the deployment back"
        case "CompleteLifecycleAction":
            return f"lets Auto Scaling terminate {params['InstanceId']}"
    return None


def _target(id: str, port: int | None) -> str:
    return str(Target(group_name(id) if id.startswith("arn:") else id, port))


def _written(tags: Mapping[str, str]) -> str:
    return ", ".join(f"{key} = {value}" for key, value in tags.items())
