"""Groups, their members and the lifecycle actions that hold members, and how each is described."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from tagbind_sandbox.aws import AwsError, Json, tag_dict
from tagbind_sandbox.clock import Timer

GROUP_TAG = "aws:autoscaling:groupName"


def invalid(message: str) -> AwsError:
    """Auto Scaling answers nearly every mistake with this one unmodelled code."""
    return AwsError("ValidationError", message)


def check_sizes(low: int, desired: int, high: int) -> None:
    if not 0 <= low <= desired <= high:
        raise invalid(
            f"Desired capacity:{desired} must be between the specified "
            f"min size:{low} and max size:{high}"
        )


@dataclass(eq=False)
class Action:
    """One hook's hold on one member."""

    token: str
    hook: Json
    deadline: float
    """The global time-out, which no heartbeat extends."""
    then: Callable[[bool], None]
    timer: Timer | None = None


@dataclass(eq=False)
class Member:
    group: Group
    instance: Any
    """moto's EC2 instance."""
    state: str
    protected: bool
    healthy: bool = True
    superseded: bool = False
    """Still serving, while an instance refresh launches its replacement."""
    timer: Timer | None = None
    actions: dict[str, Action] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return str(self.instance.id)

    @property
    def warm(self) -> bool:
        return self.state.startswith("Warmed:")

    @property
    def leaving(self) -> bool:
        return "Terminating" in self.state or self.state == "Detaching"

    @property
    def counts(self) -> bool:
        """Whether it fills a place in the desired capacity."""
        present = self.state.startswith(("Pending", "InService")) or "RootVolume" in self.state
        return present and not self.superseded

    @property
    def watched(self) -> bool:
        """Whether health checks apply."""
        return not self.leaving and "Standby" not in self.state

    @property
    def parked(self) -> bool:
        """Whether it is in the warm pool and ready to be taken out."""
        settled = self.state in ("Warmed:Stopped", "Warmed:Hibernated", "Warmed:Running")
        return settled and self.instance.state in ("stopped", "running")

    def interrupt(self) -> None:
        """Forget the step that it was waiting for."""
        for timer in (self.timer, *(action.timer for action in self.actions.values())):
            if timer:
                timer.cancel()
        self.actions.clear()

    def describe(self) -> Json:
        return {
            "InstanceId": self.id,
            "InstanceType": self.instance.instance_type,
            "AvailabilityZone": self.instance.availability_zone,
            "LifecycleState": self.state,
            "HealthStatus": "Healthy" if self.healthy else "Unhealthy",
            "ProtectedFromScaleIn": self.protected,
        }


@dataclass(eq=False)
class Group:
    model: Any
    """moto's group, which is never given an instance."""
    created: datetime
    extras: Json = field(default_factory=dict)
    """Settings that moto drops. Terraform would plan to set them again for ever."""
    members: dict[str, Member] = field(default_factory=dict)
    hooks: dict[str, Json] = field(default_factory=dict)
    warm_pool: Json | None = None
    refreshes: list[Json] = field(default_factory=list)

    @property
    def name(self) -> str:
        return str(self.model.name)

    @property
    def tags(self) -> dict[str, str]:
        return tag_dict(self.model.tags)

    @property
    def in_service(self) -> list[Member]:
        return [member for member in self.members.values() if member.state == "InService"]

    @property
    def warm(self) -> list[Member]:
        return [member for member in self.members.values() if member.warm]

    @property
    def warm_pool_target(self) -> int:
        if self.warm_pool is None:
            return 0
        prepared = self.warm_pool.get("MaxGroupPreparedCapacity", -1)
        ceiling = self.model.max_size if prepared < 0 else prepared
        return int(max(self.warm_pool["MinSize"], ceiling - self.model.desired_capacity))

    def allows(self, process: str) -> bool:
        return all(each["ProcessName"] != process for each in self.model.suspended_processes)

    def resize(self, desired: int) -> None:
        check_sizes(self.model.min_size, desired, self.model.max_size)
        self.model.desired_capacity = desired

    def describe(self, *, instances: bool) -> Json:
        model = self.model
        listed = (member.describe() for member in self.members.values() if not member.warm)
        return {
            "AutoScalingGroupName": model.name,
            "AutoScalingGroupARN": model.arn,
            "CreatedTime": self.created,
            "LaunchConfigurationName": model.launch_config and model.launch_config.name,
            "LaunchTemplate": None if model.mixed_instances_policy else model.launch_template,
            "MixedInstancesPolicy": model.mixed_instances_policy,
            "MinSize": model.min_size,
            "MaxSize": model.max_size,
            "DesiredCapacity": model.desired_capacity,
            "DefaultCooldown": model.default_cooldown,
            "AvailabilityZones": model.availability_zones,
            "VPCZoneIdentifier": model.vpc_zone_identifier or "",
            "LoadBalancerNames": model.load_balancer_names,
            "TargetGroupARNs": model.target_group_arns,
            "TrafficSources": [
                {"Identifier": arn, "Type": "elbv2"} for arn in model.target_group_arns
            ],
            "HealthCheckType": model.health_check_type,
            "HealthCheckGracePeriod": 0,
            "SuspendedProcesses": sorted(model.suspended_processes, key=str),
            "EnabledMetrics": model.enabled_metrics,
            "TerminationPolicies": model.termination_policies,
            "NewInstancesProtectedFromScaleIn": model.new_instances_protected_from_scale_in,
            "ServiceLinkedRoleARN": model.service_linked_role_arn,
            "Tags": model.tags,
            "Instances": list(listed) if instances else [],
            "WarmPoolConfiguration": self.warm_pool,
            "WarmPoolSize": len(self.warm) if self.warm_pool else None,
            **self.extras,
        }
