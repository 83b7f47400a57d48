"""RDS instances and Aurora clusters, as RDS describes them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tagbind.aws.errors import unless_gone
from tagbind.aws.shapes import tag_map
from tagbind.core.model import Note, Workload
from tagbind.core.model.requests import RefreshRequest
from tagbind.core.model.states import DatabaseState
from tagbind.key import Key
from tagbind.sources.rds.endpoints import EndpointSource
from tagbind.sources.source import Event, EventRule, IfUnknown, RoutedEvent, Subject

# A cluster has a second ARN, with its resource id in place of its name.
_RESOURCE_ID = re.compile("cluster-[A-Z0-9]{26}", re.IGNORECASE)


class Databases(EndpointSource):
    kind = "db"
    resource = ("rds", "db")
    title = "database"
    options = ("port", "vpc")

    def _announced(self, event: Event) -> Iterator[RoutedEvent]:
        for arn in event.resources:
            *_, resource, name = arn.split(":")
            if kind := {"db": Databases.kind, "cluster": AuroraClusters.kind}.get(resource):
                key = Key(self.account, kind, name)
                request = RefreshRequest(key, member=name, note=Note(event.time), forward=True)
                # An instance or resource id that tagbind does not know may stand for a cluster
                # that it does.
                indirect = resource == "db" or _RESOURCE_ID.fullmatch(name)
                yield RoutedEvent(request, IfUnknown.READ_ONCE if indirect else IfUnknown.DROP)

    events = (
        EventRule(
            "Databases", "aws.rds", ("RDS DB Instance Event", "RDS DB Cluster Event"), _announced
        ),
    )

    def fetch(self, subjects: Sequence[Subject], now: float) -> Iterator[Workload]:
        (subject,) = subjects
        name, found = subject.key.id, []
        with unless_gone():
            found = self.clients.rds.describe_db_instances(DBInstanceIdentifier=name)["DBInstances"]
        for database in found:
            tags = tag_map(database.get("TagList"))
            if cluster := database.get("DBClusterIdentifier"):
                parent = Key(self.account, AuroraClusters.kind, cluster)
                copy_of = f"the cluster {cluster}"
                yield Workload(subject.key, name, tags, parents=(parent,), copy_of=copy_of)
                continue
            host = database.get("Endpoint", {}).get("Address", "")
            hosts = DatabaseState(host, database.get("NetworkType") == "DUAL")
            vpc = database.get("DBSubnetGroup", {}).get("VpcId", "")
            yield self._workload(subject, tags, hosts, vpc, now)


class AuroraClusters(EndpointSource):
    kind = "aurora"
    resource = ("rds", "cluster")
    title = "Aurora cluster"
    options = ("port", "vpc", "endpoint")

    def fetch(self, subjects: Sequence[Subject], now: float) -> Iterator[Workload]:
        (subject,) = subjects
        name, found = subject.key.id, []
        if alias := self._alias(subject.key):
            yield alias
            return
        with unless_gone():
            found = self.clients.rds.describe_db_clusters(DBClusterIdentifier=name)["DBClusters"]
        for cluster in found:
            tags = tag_map(cluster.get("TagList"))
            hosts = DatabaseState(
                cluster.get("Endpoint", ""),
                cluster.get("NetworkType") == "DUAL",
                cluster=cluster.get("DbClusterResourceId", ""),
            )
            had_readers = any(address.slot for address in subject.addresses)
            if had_readers or "reader" in tags.get(self.keys.select, "").casefold():
                members = cluster.get("DBClusterMembers", [])
                ids = [m["DBInstanceIdentifier"] for m in members if not m["IsClusterWriter"]]
                replicas = tuple(self._own_names(ids)) if len(ids) > 1 else ()
                reader = cluster.get("ReaderEndpoint", "")
                hosts = replace(hosts, reader=reader, replicas=replicas)
            vpc = _known_vpc(subject.last, hosts) or self._vpc(cluster.get("DBSubnetGroup"))
            yield self._workload(subject, tags, hosts, vpc, now)

    def _alias(self, key: Key) -> Workload | None:
        """If the key is a cluster's resource id. A name can have that form too, so RDS is asked."""
        if not _RESOURCE_ID.fullmatch(key.id):
            return None
        pages = self.clients.rds.get_paginator("describe_db_clusters").paginate()
        for cluster in (*page["DBClusters"] for page in pages):
            # An ARN may spell it in lower case.
            if cluster.get("DbClusterResourceId", "").lower() == key.id.lower():
                name, tags = cluster["DBClusterIdentifier"], tag_map(cluster.get("TagList"))
                parents, copy_of = (self.key(name),), f"the cluster {name}"
                return Workload(key, key.id, tags, parents=parents, copy_of=copy_of, is_alias=True)
        return None

    def _own_names(self, instances: Sequence[str]) -> list[str]:
        # A cluster has 16 instances at most, so this is one page.
        found = self.clients.rds.describe_db_instances(
            Filters=[{"Name": "db-instance-id", "Values": instances}]
        )["DBInstances"]
        return sorted(filter(None, (each.get("Endpoint", {}).get("Address") for each in found)))

    def _vpc(self, subnet_group: str | None) -> str:
        with unless_gone():
            if subnet_group:
                reply = self.clients.rds.describe_db_subnet_groups(DBSubnetGroupName=subnet_group)
                return reply["DBSubnetGroups"][0]["VpcId"]
        return ""


def _known_vpc(last: Workload | None, hosts: DatabaseState) -> str:
    """A cluster's VPC never changes, but another cluster may have taken its name."""
    return last.vpc if last and last.state.database.cluster == hosts.cluster else ""
