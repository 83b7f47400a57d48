"""An Application Load Balancer, as the one target of a Network Load Balancer's `alb` group."""

import re
from collections.abc import Iterator, Sequence

from tagbind.aws.errors import unless_gone
from tagbind.aws.shapes import tag_map
from tagbind.core.findings import Code, Finding
from tagbind.core.model import Address, Member, Workload
from tagbind.key import Key
from tagbind.sources.source import Permission, Source, Subject

# ELB answers a malformed name with an error, and not with "no such load balancer".
_NAME = re.compile(r"(?!-|internal-)[A-Za-z0-9-]{1,32}(?<!-)")
# As CloudWatch names one, in a metric or an alarm.
_DIMENSION = re.compile(r"(app|net|gwy)/[A-Za-z0-9-]{1,32}/[0-9a-f]{16}")


class LoadBalancers(Source):
    kind = "alb"
    resource = ("elasticloadbalancing", "loadbalancer")
    title = "load balancer"
    permissions = (
        Permission("elasticloadbalancing:DescribeListeners"),
        Permission("elasticloadbalancing:DescribeLoadBalancers"),
        Permission("elasticloadbalancing:DescribeTags"),
    )
    service = "elbv2"
    audit_batch = 5
    rereads_losses = True
    crosses_accounts = False

    def identify(self, arn: str, path: str) -> Key | None:
        # A Classic Load Balancer's ARN has the same resource type, and another API.
        return self.key(arn) if path.count("/") == 2 else None

    @classmethod
    def name_of(cls, key: Key) -> str:
        return key.id.split("/")[-2]

    def look_up(self, text: str) -> Iterator[Key]:
        if _DIMENSION.fullmatch(text):
            where = self.clients.elb.meta
            service = f"arn:{where.partition}:elasticloadbalancing:{where.region_name}"
            yield self.key(f"{service}:{self.account}:loadbalancer/{text}")
        with unless_gone():
            if _NAME.fullmatch(text):
                reply = self.clients.elb.describe_load_balancers(Names=[text])
                yield from (self.key(each["LoadBalancerArn"]) for each in reply["LoadBalancers"])

    def fetch(self, subjects: Sequence[Subject], now: float) -> Iterator[Workload]:
        (subject,) = subjects
        with unless_gone():
            yield self._workload(subject)

    def _workload(self, subject: Subject) -> Workload:
        elb, arn = self.clients.elb, subject.key.id
        flavour, name, _ = arn.split("/")[-3:]
        described = elb.describe_tags(ResourceArns=[arn])["TagDescriptions"]
        tags = tag_map([*description.get("Tags", []) for description in described])
        if flavour != "app":
            message = f"{name} is not an Application Load Balancer, so it cannot be a target."
            finding = Finding(
                Code.UNSUPPORTED, name, message, f"Delete its {self.keys.select} tag."
            )
            return Workload(subject.key, name, tags, findings=(finding,))
        if subject.last:
            vpc = subject.last.vpc  # It cannot change, and ELB calls are scarce.
        else:
            vpc = elb.describe_load_balancers(LoadBalancerArns=[arn])["LoadBalancers"][0]["VpcId"]
        pages = elb.get_paginator("describe_listeners").paginate(LoadBalancerArn=arn)
        ports = sorted(listener["Port"] for page in pages for listener in page["Listeners"])
        member = Member(name, (Address(arn, "alb"),), vpc, listeners=tuple(ports))
        return Workload(subject.key, name, tags, ("alb",), ("port",), (member,), vpc)
