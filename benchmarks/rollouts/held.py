"""The rollouts that tagbind holds: the requests that fail, and the time that holding adds."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from benchmarks.rollouts.scene import PATIENCE, SHORT_DELAY, WARM_UP, Scene, staged
from tagbind.core.rollouts.waves import SHORT_DRAIN

# From a deployment's start to running tasks, and from their stop signal to their exit.
ECS_ITSELF = 8 + 2
LAUNCH = 10
_GIVE_UP = 7200


def deployments(sizes: Sequence[tuple[int, int, int]], delay: int = SHORT_DELAY) -> Iterator[str]:
    yield "| Services x tasks x groups | Balancer | Release | Failed | Took | Added | Protected |"
    for size, balancer, release in product(sizes, WARM_UP, ("good", "bad")):
        with staged(balancer, delay) as scene:
            figures = _deploy(scene, *size, good=release == "good")
        yield f"| {' x '.join(map(str, size))} | {balancer} | {release} | {figures} |"


def _deploy(scene: Scene, services: int, tasks: int, groups: int, *, good: bool) -> str:
    sandbox = scene.sandbox
    for number in range(services):
        scene.service(f"app{number}", tasks, groups)
    scene.start_traffic(tasks)
    if not good:
        scene.break_newcomers()
    start, seen, completed = sandbox.now, len(sandbox.events.emitted), 0
    for number in range(services):
        scene.fleets.deploy(f"app{number}")
    while completed < services and sandbox.now < start + _GIVE_UP:
        sandbox.advance(1, finish=False)
        names = [event["detail"].get("eventName") for event in sandbox.events.emitted[seen:]]
        seen, completed = seen + len(names), completed + names.count("SERVICE_DEPLOYMENT_COMPLETED")
    took, failed = sandbox.now - start, scene.failed()
    drains = 2 if tasks > 1 and scene.delay > SHORT_DRAIN else 1
    unavoidable = ECS_ITSELF + (scene.warm_up + drains * scene.drain if good else PATIENCE)
    left = len(scene.fleets.protected_tasks())
    return f"{failed} | {took:.0f} s | {took - unavoidable:.0f} s | {left}"


def refreshes(sizes: Sequence[tuple[int, int]]) -> Iterator[str]:
    yield "| Instances x groups | Balancer | Image | Failed | Ended | Added to the worst wave |"
    for size, balancer, image in product(sizes, WARM_UP, ("good", "bad")):
        with staged(balancer) as scene:
            figures = _refresh(scene, *size, good=image == "good")
        yield f"| {' x '.join(map(str, size))} | {balancer} | {image} | {figures} |"


def _refresh(scene: Scene, instances: int, groups: int, *, good: bool) -> str:
    sandbox, scaling = scene.sandbox, scene.fleets.autoscaling
    sandbox.facts.refresh_waits_for_termination = True
    scene.fleets.auto_scaling_group("web", scene.select("web", "instance", groups), size=instances)
    scene.start_traffic(instances)
    if not good:
        scene.break_newcomers()
    held_at: dict[str, float] = {}
    holds = [0.0]

    def time_holds(event: dict[str, Any]) -> None:
        detail = event["detail"]
        if "LifecycleActionToken" in detail:
            held_at[detail["EC2InstanceId"]] = sandbox.now
        elif detail.get("state") == "shutting-down":
            holds.append(sandbox.now - held_at[detail["instance-id"]])

    sandbox.world.listeners.append(time_holds)
    scaling.start_instance_refresh(AutoScalingGroupName="web")
    start, status = sandbox.now, "InProgress"
    while status in ("InProgress", "Cancelling") and sandbox.now < start + _GIVE_UP:
        sandbox.advance(10, finish=False)
        reply = scaling.describe_instance_refreshes(AutoScalingGroupName="web")
        status = reply["InstanceRefreshes"][0]["Status"]
    added = f"{max(holds) - LAUNCH - scene.warm_up - scene.drain:.0f} s" if good else ""
    return f"{scene.failed()} | {status} | {added}"
