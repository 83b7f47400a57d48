"""What the contract tests build, in plain boto3. One test file shares a network and balancers."""

import io
import json
import os
import zipfile
from functools import cached_property
from itertools import count

import pytest
from botocore.exceptions import ClientError

from tests.contract.harness import stack
from tests.contract.harness.scratch import eventually, pairs

IMAGE = "resolve:ssm:/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64"
MACHINE = {"ImageId": IMAGE, "InstanceType": "t3.micro"}
_ZONE_WITHOUT_T3 = "use1-az3"
_SERVE = "#!/bin/sh\nsystemd-run python3 -m http.server 80 --directory /var/empty"
_ASK = "#!/bin/sh\nsystemd-run sh -c 'while sleep 1; do curl --silent --max-time 1 {url}; done'"


def policy(*statements):
    allowed = [{"Effect": "Allow", **statement} for statement in statements]
    return json.dumps({"Version": "2012-10-17", "Statement": allowed})


class Estate:
    def __init__(self, scratch):
        self.run, self.name = scratch.run, scratch.name
        self.client, self.create = scratch.client, scratch.create
        self.ec2, self.elb = self.client("ec2"), self.client("elbv2")
        self.region = self.ec2.meta.region_name
        caller = self.client("sts").get_caller_identity()
        self.account, self.partition = caller["Account"], caller["Arn"].split(":")[1]
        self._ports = count(8000)

    def arn(self, service, resource):
        return f"arn:{self.partition}:{service}:{self.region}:{self.account}:{resource}"

    @cached_property
    def vpc(self):
        return self.create("ec2.create_vpc", CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]

    @cached_property
    def subnets(self):
        zones = self.ec2.describe_availability_zones()["AvailabilityZones"]
        usable = [
            zone["ZoneName"]
            for zone in zones
            if zone["ZoneName"][:-1] == self.region and zone["ZoneId"] != _ZONE_WITHOUT_T3
        ]
        return [
            self.create(
                "ec2.create_subnet",
                VpcId=self.vpc,
                AvailabilityZone=zone,
                CidrBlock=f"10.0.{n}.0/24",
            )["Subnet"]["SubnetId"]
            for n, zone in enumerate(usable[:2])
        ]

    @cached_property
    def security_groups(self):
        """One, which admits only its own members."""
        about = {"GroupName": self.name(), "Description": self.run, "VpcId": self.vpc}
        group = self.create("ec2.create_security_group", **about)["GroupId"]
        own = {"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": group}]}
        self.ec2.authorize_security_group_ingress(GroupId=group, IpPermissions=[own])
        return [group]

    def reach_the_internet(self):
        in_vpc = [{"Name": "vpc-id", "Values": [self.vpc]}]
        [table] = self.ec2.describe_route_tables(Filters=in_vpc)["RouteTables"]
        if len(table["Routes"]) == 1:
            made = self.create("ec2.create_internet_gateway")["InternetGateway"]
            gateway = made["InternetGatewayId"]
            self.create("ec2.attach_internet_gateway", InternetGatewayId=gateway, VpcId=self.vpc)
            self.ec2.create_route(
                RouteTableId=table["RouteTableId"],
                DestinationCidrBlock="0.0.0.0/0",
                GatewayId=gateway,
            )

    def balancer(self, kind, tags=None):
        [made] = self.create(
            "elbv2.create_load_balancer",
            Name=self.name(),
            Type=kind,
            Scheme="internal",
            Subnets=self.subnets,
            SecurityGroups=self.security_groups,
            Tags=pairs({"Name": self.run, **(tags or {})}),
        )["LoadBalancers"]
        self.elb.get_waiter("load_balancer_available").wait(
            LoadBalancerArns=[made["LoadBalancerArn"]]
        )
        return made

    @cached_property
    def alb(self):
        return self.balancer("application")

    @cached_property
    def nlb(self):
        return self.balancer("network")

    def group(self, kind="ip", tags=None, **options):
        if kind != "lambda":
            options = {"Protocol": "HTTP", "Port": 80, "VpcId": self.vpc} | options
        tagged = pairs({"Name": self.run, **(tags or {})})
        reply = self.create(
            "elbv2.create_target_group", Name=self.name(), TargetType=kind, Tags=tagged, **options
        )
        return reply["TargetGroups"][0]["TargetGroupArn"]

    def listen(self, balancer, group=None, port=None):
        """The URL of a new listener, which forwards to the group or else answers by itself."""
        port = port or next(self._ports)
        answer = {"StatusCode": "200", "ContentType": "text/plain"}
        fixed = {"Type": "fixed-response", "FixedResponseConfig": answer}
        self.create(
            "elbv2.create_listener",
            LoadBalancerArn=balancer["LoadBalancerArn"],
            Protocol="HTTP" if balancer["Type"] == "application" else "TCP",
            Port=port,
            DefaultActions=[{"Type": "forward", "TargetGroupArn": group} if group else fixed],
        )
        return f"http://{balancer['DNSName']}:{port}"

    def register(self, group, *ids):
        self.elb.register_targets(TargetGroupArn=group, Targets=[{"Id": id} for id in ids])

    def deregister(self, group, *ids):
        self.elb.deregister_targets(TargetGroupArn=group, Targets=[{"Id": id} for id in ids])

    def health(self, group):
        found = self.elb.describe_target_health(TargetGroupArn=group)["TargetHealthDescriptions"]
        return {each["Target"]["Id"]: each["TargetHealth"]["State"] for each in found}

    def await_state(self, group, target, state):
        eventually(lambda: self.health(group).get(target) == state)

    def instance(self, tags=None, script=_SERVE):
        """A running one, which by default answers on port 80."""
        [made] = self.create(
            "ec2.run_instances",
            tags,
            MinCount=1,
            MaxCount=1,
            SubnetId=self.subnets[0],
            SecurityGroupIds=self.security_groups,
            UserData=script,
            **MACHINE,
        )["Instances"]
        self.ec2.get_waiter("instance_running").wait(InstanceIds=[made["InstanceId"]])
        return made

    @cached_property
    def server(self):
        """The address of an instance that an ALB has already found healthy."""
        address, group = self.instance()["PrivateIpAddress"], self.group()
        self.listen(self.alb, group)
        self.register(group, address)
        self.await_state(group, address, "healthy")
        return address

    def interface(self, tags=None):
        reply = self.create("ec2.create_network_interface", tags, SubnetId=self.subnets[0])
        return reply["NetworkInterface"]

    def endpoint(self, tags=None):
        return self.create(
            "ec2.create_vpc_endpoint",
            tags,
            VpcId=self.vpc,
            VpcEndpointType="Interface",
            ServiceName=f"com.amazonaws.{self.region}.sqs",
            SubnetIds=self.subnets[:1],
            PrivateDnsEnabled=False,
        )["VpcEndpoint"]["VpcEndpointId"]

    def auto_scaling_group(self, size, **options):
        name = self.name()
        self.create(
            "ec2.create_launch_template", LaunchTemplateName=name, LaunchTemplateData=MACHINE
        )
        self.create(
            "autoscaling.create_auto_scaling_group",
            AutoScalingGroupName=name,
            LaunchTemplate={"LaunchTemplateName": name, "Version": "1"},
            MinSize=0,
            MaxSize=4,
            DesiredCapacity=size,
            VPCZoneIdentifier=self.subnets[0],
            **options,
        )
        return name

    def role(self, principal, *statements):
        name, trust = self.name(), policy({"Principal": principal, "Action": "sts:AssumeRole"})
        role = self.create("iam.create_role", RoleName=name, AssumeRolePolicyDocument=trust)
        if statements:
            document = policy(*statements)
            self.create(
                "iam.put_role_policy", RoleName=name, PolicyName=name, PolicyDocument=document
            )
        return role["Role"]["Arn"]

    def function(self, tags=None):
        role, code = self.role({"Service": "lambda.amazonaws.com"}), io.BytesIO()
        with zipfile.ZipFile(code, "w") as archive:
            archive.writestr("index.py", "def handler(event, context): ...")

        def attempt():
            try:
                return self.create(
                    "lambda.create_function",
                    FunctionName=self.name(),
                    Runtime="python3.15",
                    Handler="index.handler",
                    Role=role,
                    Code={"ZipFile": code.getvalue()},
                    Tags=tags or {},
                )
            except ClientError as error:
                if "cannot be assumed" not in str(error):  # IAM takes seconds to show a new role.
                    raise

        made = eventually(attempt)
        self.client("lambda").get_waiter("function_active").wait(FunctionName=made["FunctionName"])
        return made["FunctionArn"]

    # The sandbox does these three in its own way.

    def send_requests(self, url, group):
        """One a second, until the clean-up."""
        self.instance(script=_ASK.format(url=url))

    def shared_vpc(self):
        """Another account's VPC, and an address in a subnet of it that is not shared with us."""
        if not (os.environ.get("SHARED_VPC") and os.environ.get("UNSHARED_ADDRESS")):
            pytest.skip("needs a shared VPC: give SHARED_VPC and UNSHARED_ADDRESS")
        return os.environ["SHARED_VPC"], os.environ["UNSHARED_ADDRESS"]

    def deploy(self):
        stack.deploy(self)
