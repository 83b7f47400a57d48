"""Short ways to build what a user's account holds, for the demo, the tests and the benchmarks.

Everything here is an ordinary boto3 call, made as the user and so free of charge.
"""

import io
import json
import zipfile
from collections.abc import Mapping
from typing import Any, cast

from botocore import xform_name

from tagbind_sandbox import tagger
from tagbind_sandbox.aws import ACCOUNT, Json, tag_list
from tagbind_sandbox.networks import Network, NetworkBuilder
from tagbind_sandbox.sandbox import Sandbox
from tagbind_sandbox.services.ec2.lifecycle import TRANSITION_SECONDS

__all__ = ["IMAGE", "Account", "Network", "Tags", "Target"]

Tags = Mapping[str, str]
Target = tuple[str, int | None]

IMAGE = "ami-12c6146b"
_LISTENERS_PER_BALANCER = 50


class _FromAccount:
    """The sandbox as the user of another account has it."""

    def __init__(self, sandbox: Sandbox, account: str) -> None:
        self._sandbox, self._account = sandbox, account

    def client(self, service: str, account: str | None = None) -> Any:
        return self._sandbox.client(service, account or self._account)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._sandbox, name)
        return found.region.account(self._account) if name == "world" else found


class Account(NetworkBuilder):
    """Belongs to one life of a sandbox: make a new one after a reset."""

    def __init__(self, sandbox: Sandbox, account: str = ACCOUNT) -> None:
        if account != ACCOUNT:
            sandbox = cast(Sandbox, _FromAccount(sandbox, account))
        super().__init__(sandbox, account)
        self.elb = sandbox.client("elbv2")
        self._free_listeners: dict[tuple[str, str], list[tuple[str, int]]] = {}

    def target_group(
        self,
        name: str,
        tags: Tags | None = None,
        *,
        type: str = "instance",
        port: int = 80,
        in_use: bool = True,
        delay: int | None = None,
        slow_start: int | None = None,
        network: Network | None = None,
        **options: Any,
    ) -> str:
        """A group's ARN. With `in_use` an ALB routes to it, or an NLB if `Protocol` needs one."""
        network = network or self.network
        if type != "lambda":
            protocol = "TCP" if type == "alb" else "HTTP"
            options = {"Protocol": protocol, "Port": port, "VpcId": network.vpc} | options
        if tags:
            options["Tags"] = tag_list(tags)
        [group] = self.elb.create_target_group(Name=name, TargetType=type, **options)[
            "TargetGroups"
        ]
        arn: str = group["TargetGroupArn"]
        seconds = {
            "deregistration_delay.timeout_seconds": delay,
            "slow_start.duration_seconds": slow_start,
        }
        if attributes := tag_list({k: str(v) for k, v in seconds.items() if v is not None}):
            self.elb.modify_target_group_attributes(TargetGroupArn=arn, Attributes=attributes)
        if in_use:
            self.attach(arn, network)
        return arn

    def attach(self, group: str, network: Network | None = None) -> str:
        """Route to a group from a listener on a shared load balancer; the listener's ARN."""
        network = network or self.network
        protocol = self._group(group).get("Protocol", "HTTP")
        kind = "application" if protocol.startswith("HTTP") else "network"
        free = self._free_listeners.setdefault((network.vpc, kind), [])
        if not free:
            balancer = self.load_balancer(
                f"shared-{next(self._serial)}", type=kind, network=network
            )
            free += [(balancer, 8000 + n) for n in range(_LISTENERS_PER_BALANCER)]
        return self.listener(*free.pop(0), group=group)

    def delete_group(self, group: str) -> None:
        """Delete a group, and first the listeners that route to it."""
        for balancer in self._group(group)["LoadBalancerArns"]:
            for listener in self.elb.describe_listeners(LoadBalancerArn=balancer)["Listeners"]:
                if listener["DefaultActions"][0].get("TargetGroupArn") == group:
                    self.elb.delete_listener(ListenerArn=listener["ListenerArn"])
        self.elb.delete_target_group(TargetGroupArn=group)

    def load_balancer(
        self,
        name: str,
        tags: Tags | None = None,
        *,
        type: str = "application",
        network: Network | None = None,
    ) -> str:
        options = {"Tags": tag_list(tags)} if tags else {}
        subnets = list((network or self.network).subnets)
        reply = self.elb.create_load_balancer(Name=name, Type=type, Subnets=subnets, **options)
        return str(reply["LoadBalancers"][0]["LoadBalancerArn"])

    def listener(self, balancer: str, port: int, group: str | None = None) -> str:
        fixed = {"StatusCode": "200", "ContentType": "text/plain"}
        action: Json = {"Type": "fixed-response", "FixedResponseConfig": fixed}
        reply = self.elb.create_listener(
            LoadBalancerArn=balancer,
            Protocol="HTTP" if "/app/" in balancer else "TCP",
            Port=port,
            DefaultActions=[{"Type": "forward", "TargetGroupArn": group} if group else action],
        )
        return str(reply["Listeners"][0]["ListenerArn"])

    def instances(
        self,
        count: int,
        tags: Tags | None = None,
        *,
        running: bool = True,
        network: Network | None = None,
        **options: Any,
    ) -> list[str]:
        """Instance ids. Unless `running` is off, the clock advances until they are running."""
        if "NetworkInterfaces" not in options:
            options.setdefault("SubnetId", (network or self.network).subnets[0])
        if tags:
            options["TagSpecifications"] = [{"ResourceType": "instance", "Tags": tag_list(tags)}]
        reply = self.ec2.run_instances(ImageId=IMAGE, MinCount=count, MaxCount=count, **options)
        if running:
            self.sandbox.advance(TRANSITION_SECONDS, finish=False)
        return [instance["InstanceId"] for instance in reply["Instances"]]

    def instance(self, tags: Tags | None = None, **options: Any) -> str:
        return self.instances(1, tags, **options)[0]

    def describe(self, instance: str) -> Json:
        [reservation] = self.ec2.describe_instances(InstanceIds=[instance])["Reservations"]
        return dict(reservation["Instances"][0])

    def address(self, instance: str) -> str:
        return str(self.describe(instance)["PrivateIpAddress"])

    def stop(self, *instances: str) -> None:
        self.ec2.stop_instances(InstanceIds=instances)

    def start(self, *instances: str) -> None:
        self.ec2.start_instances(InstanceIds=instances)

    def terminate(self, *instances: str) -> None:
        self.ec2.terminate_instances(InstanceIds=instances)

    def function(self, name: str, tags: Tags | None = None, aliases: tuple[str, ...] = ()) -> str:
        trust = {"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}}
        policy = {"Version": "2012-10-17", "Statement": [trust | {"Action": "sts:AssumeRole"}]}
        role = self.sandbox.client("iam").create_role(
            RoleName=f"{name}-{next(self._serial)}", AssumeRolePolicyDocument=json.dumps(policy)
        )
        code = io.BytesIO()
        with zipfile.ZipFile(code, "w") as archive:
            archive.writestr("index.py", "def handler(event, context): ...")
        functions = self.sandbox.client("lambda")
        created = functions.create_function(
            FunctionName=name,
            Runtime="python3.15",
            Handler="index.handler",
            Role=role["Role"]["Arn"],
            Code={"ZipFile": code.getvalue()},
            Tags=dict(tags or {}),
        )
        for alias in aliases:
            functions.create_alias(FunctionName=name, Name=alias, FunctionVersion="$LATEST")
        return str(created["FunctionArn"])

    def tag(self, resource: str, tags: Tags) -> None:
        self._send(tagger.tag(resource, tags))

    def untag(self, resource: str, *keys: str) -> None:
        self._send(tagger.untag(resource, keys))

    def _send(self, request: tagger.Request) -> None:
        client = self.sandbox.client(request.service)
        getattr(client, xform_name(request.operation))(**request.params)

    def register(self, group: str, *ids: str, **options: Any) -> None:
        """Register targets as someone other than tagbind would. Options are such as `Port`."""
        self.elb.register_targets(TargetGroupArn=group, Targets=[{"Id": i} | options for i in ids])

    def deregister(self, group: str, *ids: str, **options: Any) -> None:
        targets = [{"Id": target} | options for target in ids]
        self.elb.deregister_targets(TargetGroupArn=group, Targets=targets)

    def health(self, group: str) -> dict[Target, str]:
        """The state of everything that ELB lists in a group, draining targets included."""
        reply = self.elb.describe_target_health(TargetGroupArn=group)
        return {
            (entry["Target"]["Id"], entry["Target"].get("Port")): entry["TargetHealth"]["State"]
            for entry in reply["TargetHealthDescriptions"]
        }

    def targets(self, group: str) -> set[Target]:
        """The (id, port) of each target that is registered and not draining."""
        return {target for target, state in self.health(group).items() if state != "draining"}

    def members(self, group: str) -> set[str]:
        return {target for target, _ in self.targets(group)}

    def _group(self, arn: str) -> Json:
        return dict(self.elb.describe_target_groups(TargetGroupArns=[arn])["TargetGroups"][0])
