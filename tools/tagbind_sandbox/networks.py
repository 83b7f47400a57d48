"""An account's VPCs, and their sharing and peering with other accounts."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from ipaddress import ip_network

from tagbind_sandbox.aws import REGION
from tagbind_sandbox.sandbox import Sandbox


@dataclass(frozen=True)
class Network:
    vpc: str
    subnets: tuple[str, ...]


class NetworkBuilder:
    def __init__(self, sandbox: Sandbox, account: str) -> None:
        self.id = account
        self.sandbox = sandbox
        self.ec2 = sandbox.client("ec2")
        self._serial = itertools.count(1)

    @cached_property
    def network(self) -> Network:
        """Where things go unless told otherwise: 10.0.0.0/18 and 10.0.64.0/18, with IPv6."""
        return self.vpc("10.0.0.0/16")

    def vpc(self, cidr: str) -> Network:
        """A dual-stack VPC with a subnet in each of two zones. Its upper half is in no subnet."""
        vpc = self.ec2.create_vpc(CidrBlock=cidr, AmazonProvidedIpv6CidrBlock=True)["Vpc"]
        ipv4 = ip_network(cidr).subnets(2)
        ipv6 = ip_network(vpc["Ipv6CidrBlockAssociationSet"][0]["Ipv6CidrBlock"]).subnets(8)
        subnets = [
            self.ec2.create_subnet(
                VpcId=vpc["VpcId"],
                CidrBlock=str(next(ipv4)),
                Ipv6CidrBlock=str(next(ipv6)),
                AvailabilityZone=REGION + zone,
            )["Subnet"]["SubnetId"]
            for zone in "ab"
        ]
        return Network(vpc["VpcId"], tuple(subnets))

    def share(self, network: Network, other: NetworkBuilder) -> Network:
        """Let another account use these subnets of a VPC, and see only them."""
        arns = [f"arn:aws:ec2:{REGION}:{self.id}:subnet/{each}" for each in network.subnets]
        self.sandbox.client("ram").create_resource_share(
            name=f"share-{next(self._serial)}", resourceArns=arns, principals=[other.id]
        )
        return network

    def peer(self, network: Network, other: NetworkBuilder, theirs: Network) -> None:
        link = self.ec2.create_vpc_peering_connection(
            VpcId=network.vpc, PeerVpcId=theirs.vpc, PeerOwnerId=other.id
        )["VpcPeeringConnection"]["VpcPeeringConnectionId"]
        other.ec2.accept_vpc_peering_connection(VpcPeeringConnectionId=link)
