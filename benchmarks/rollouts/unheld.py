"""The departures that tagbind cannot delay, and for how long each fails requests."""

from collections.abc import Callable, Iterator

from benchmarks.rollouts.scene import DEFAULT_DELAY, WARM_UP, Scene, staged
from tagbind_sandbox.fleets import Fleets


def _scale_in(scene: Scene) -> None:
    scene.service("web", 3)
    scene.start_traffic(3)
    scene.fleets.ecs.update_service(cluster="main", service="web", desiredCount=2)


def _stop_task(scene: Scene) -> None:
    scene.service("web", 3)
    scene.start_traffic(3)
    scene.fleets.stop_task(scene.fleets.tasks("web")[0])


def _drain_host(scene: Scene) -> None:
    for _ in range(3):
        scene.fleets.container_instance()
    scene.service("web", 3, mode="bridge")
    scene.start_traffic(3)
    host = scene.fleets.describe_task(scene.fleets.tasks("web")[0])["containerInstanceArn"]
    scene.fleets.ecs.update_container_instances_state(
        cluster="main", containerInstances=[host], status="DRAINING"
    )


def _no_room(scene: Scene) -> None:
    scene.service("web", 4)
    scene.start_traffic(4)
    limits = {"minimumHealthyPercent": 50, "maximumPercent": 100}
    scene.fleets.deploy("web", deploymentConfiguration=limits)


def _draining(scene: Scene, tasks: int = 4) -> Fleets:
    """Returns when a deployment's first old tasks have been deregistered."""
    scene.service("web", tasks)
    scene.start_traffic(tasks)
    old = scene.account.members(scene.groups[0])
    scene.fleets.deploy("web")
    while old <= scene.account.members(scene.groups[0]):
        scene.sandbox.advance(1)
    return scene.fleets


def _instances(scene: Scene) -> str:
    scene.fleets.auto_scaling_group("web", scene.select("web", "instance"), size=3, MinSize=0)
    scene.start_traffic(3)
    return scene.fleets.in_service("web")[0]


def _spot(scene: Scene) -> None:
    instance = _instances(scene)
    detail = {"instance-id": instance, "instance-action": "terminate"}
    scene.sandbox.world.emit("aws.ec2", "EC2 Spot Instance Interruption Warning", [], detail)
    scene.sandbox.advance(120)
    scene.account.terminate(instance)


def _standby(scene: Scene) -> None:
    instance = _instances(scene)
    scene.fleets.autoscaling.enter_standby(
        AutoScalingGroupName="web", InstanceIds=[instance], ShouldDecrementDesiredCapacity=True
    )
    scene.account.stop(instance)


def _terminate(scene: Scene) -> None:
    scene.account.terminate(_instances(scene))


DEPARTURES: dict[str, Callable[[Scene], object]] = {
    "ECS scale-in": _scale_in,
    "StopTask, Fargate Spot": _stop_task,
    "Host draining": _drain_host,
    "First wave with no room": _no_room,
    "A deployment during another's drain": lambda scene: _draining(scene).deploy("web"),
    "A rollback during a drain": lambda scene: _draining(scene).roll_back("web"),
    "The same, with one task": lambda scene: _draining(scene, tasks=1).roll_back("web"),
    "EC2 Spot": _spot,
    "Standby, then a stop": _standby,
    "Direct termination, Karpenter": _terminate,
}


def unheld() -> Iterator[str]:
    yield "| Seconds for which requests fail | ALB | NLB |"
    for name, play in DEPARTURES.items():
        seconds = []
        for balancer in WARM_UP:
            with staged(balancer, DEFAULT_DELAY) as scene:
                play(scene)
                scene.sandbox.advance(450)
                spans = scene.sandbox.outages(scene.groups[0])
                seconds.append(f"{sum(span.end - span.start for span in spans):.1f}")
        yield f"| {name} | {' | '.join(seconds)} |"
