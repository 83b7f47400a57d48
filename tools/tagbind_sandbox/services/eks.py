"""Managed node groups with real Auto Scaling groups, and tags that can be changed.

moto names an Auto Scaling group that does not exist, and can tag only a cluster.
"""

from typing import Any

from tagbind_sandbox.aws import AwsError, Json
from tagbind_sandbox.service import Service, operation
from tagbind_sandbox.services.autoscaling.registry import Registry
from tagbind_sandbox.tag_index import check_tags, resource_type
from tagbind_sandbox.world import World

POLL_SECONDS = 5


class Eks(Service):
    name = "eks"

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self._updates: dict[str, Json] = {}

    def replace_group(self, cluster: str, name: str) -> str:
        """Give the node group a new Auto Scaling group. The old one empties once it is full."""
        nodegroup = self._nodegroup(cluster, name)
        old, new = _group_names(nodegroup), self._add_group(nodegroup)

        def hand_over() -> None:
            group = self.world.service(Registry).groups.get(new)
            if group and len(group.in_service) < group.model.desired_capacity:
                self.world.clock.after(POLL_SECONDS, hand_over)
                return
            for each in old:
                self._remove_group(nodegroup, each)

        self.world.clock.after(POLL_SECONDS, hand_over)
        return new

    @operation
    def create_nodegroup(self, params: Json) -> Json:
        check_tags(params.get("tags", {}), "InvalidParameterException")
        scaling = {"minSize": 1, "maxSize": 2, "desiredSize": 2, **params.get("scalingConfig", {})}
        _check_scaling(scaling)
        self.moto("CreateNodegroup", {**params, "scalingConfig": scaling})
        nodegroup = self._named(params)
        nodegroup.resources = {"autoScalingGroups": []}
        # Terraform would replace the node group for the SSH key that moto makes up.
        nodegroup.remote_access = params.get("remoteAccess")
        try:
            self._add_group(nodegroup)
        except AwsError as error:
            self.backend.delete_nodegroup(nodegroup.cluster_name, nodegroup.nodegroup_name)
            raise AwsError("InvalidParameterException", error.message) from error
        names = {key: params[key] for key in ("clusterName", "nodegroupName")}
        return self.moto("DescribeNodegroup", names)

    @operation
    def update_nodegroup_config(self, params: Json) -> Json:
        nodegroup = self._named(params)
        _check_scaling(nodegroup.scaling_config | params.get("scalingConfig", {}))
        reply = self.moto("UpdateNodegroupConfig", params)
        if "scalingConfig" in params:
            self._update_group(_group_names(nodegroup)[-1], _sizes(nodegroup))
        self._updates[reply["update"]["id"]] = reply
        return reply

    @operation
    def update_nodegroup_version(self, params: Json) -> Json:
        """Replace the nodes one by one, each once its replacement is in service."""
        nodegroup = self._named(params)
        refresh = {
            "AutoScalingGroupName": _group_names(nodegroup)[-1],
            "Preferences": {"MinHealthyPercentage": 100},
        }
        self.world.call("autoscaling", "StartInstanceRefresh", refresh)
        nodegroup.version = params.get("version", nodegroup.version)
        update_id = self.world.uuid()
        update = {"id": update_id, "type": "VersionUpdate", "status": "Successful"}
        self._updates[update_id] = {"update": update}
        return self._updates[update_id]

    @operation
    def describe_update(self, params: Json) -> Json:
        if params["updateId"] not in self._updates:
            raise AwsError("ResourceNotFoundException", "No update found", 404)
        return self._updates[params["updateId"]]

    @operation
    def delete_nodegroup(self, params: Json) -> Json:
        """The node group shows as DELETING until its nodes have left, through their hooks."""
        nodegroup = self._named(params)
        nodegroup.status = "DELETING"
        reply = self.moto("DescribeNodegroup", params)
        for name in _group_names(nodegroup):
            self._remove_group(nodegroup, name)
        return reply

    @operation
    def tag_resource(self, params: Json) -> Json:
        check_tags(params["tags"], "BadRequestException")
        self._tags(params).update(params["tags"])
        return {}

    @operation
    def untag_resource(self, params: Json) -> Json:
        for key in params["tagKeys"]:
            self._tags(params).pop(key, None)
        return {}

    @operation
    def list_tags_for_resource(self, params: Json) -> Json:
        return {"tags": self._tags(params)}

    def _add_group(self, nodegroup: Any) -> str:
        """The node group's own tags reach neither its Auto Scaling group nor its nodes."""
        name = f"eks-{nodegroup.nodegroup_name}-{self.world.uuid()}"
        data = {"ImageId": "ami-12c6146b", "InstanceType": nodegroup.instance_types[0]}
        template = {"LaunchTemplateName": name, "LaunchTemplateData": data}
        self.world.call("ec2", "CreateLaunchTemplate", template)
        tags = {
            "eks:cluster-name": nodegroup.cluster_name,
            "eks:nodegroup-name": nodegroup.nodegroup_name,
            f"kubernetes.io/cluster/{nodegroup.cluster_name}": "owned",
        }
        group = {
            "AutoScalingGroupName": name,
            "LaunchTemplate": {"LaunchTemplateName": name},
            "VPCZoneIdentifier": ",".join(nodegroup.subnets),
            "Tags": [{"Key": k, "Value": v, "PropagateAtLaunch": True} for k, v in tags.items()],
            **_sizes(nodegroup),
        }
        self.world.call("autoscaling", "CreateAutoScalingGroup", group)
        nodegroup.resources["autoScalingGroups"].append({"name": name})
        return name

    def _update_group(self, name: str, sizes: Json) -> None:
        if name in self.world.service(Registry).groups:
            update = {"AutoScalingGroupName": name, **sizes}
            self.world.call("autoscaling", "UpdateAutoScalingGroup", update)

    def _remove_group(self, nodegroup: Any, name: str) -> None:
        def delete_when_empty() -> None:
            group = self.world.service(Registry).groups.get(name)
            if group and group.members:
                self.world.clock.after(POLL_SECONDS, delete_when_empty)
                return
            if group:
                params = {"AutoScalingGroupName": name}
                self.world.call("autoscaling", "DeleteAutoScalingGroup", params)
            if name in _group_names(nodegroup):
                nodegroup.resources["autoScalingGroups"].remove({"name": name})
                if not _group_names(nodegroup) and nodegroup.status == "DELETING":
                    self.backend.delete_nodegroup(nodegroup.cluster_name, nodegroup.nodegroup_name)

        self._update_group(name, {"MinSize": 0, "DesiredCapacity": 0})
        delete_when_empty()

    def _named(self, params: Json) -> Any:
        return self._nodegroup(params["clusterName"], params["nodegroupName"])

    def _nodegroup(self, cluster: str, name: str) -> Any:
        try:
            return self.backend.clusters[cluster].nodegroups[name]
        except KeyError as error:
            message = f"No node group found for name: {name}."
            raise AwsError("ResourceNotFoundException", message, 404) from error

    def _tags(self, params: Json) -> dict[str, str]:
        arn = params["resourceArn"]
        try:
            _, cluster_name, *rest = arn.split("/")
            resource = self.backend.clusters[cluster_name]
            if resource_type(arn)[1] == "nodegroup":
                resource = resource.nodegroups[rest[0]]
        except LookupError, ValueError:
            resource = None
        if not resource or resource.arn != arn:
            raise AwsError("NotFoundException", "Resource was not found", 404)
        tags: dict[str, str] = resource.tags
        return tags


def _group_names(nodegroup: Any) -> list[str]:
    return [group["name"] for group in nodegroup.resources["autoScalingGroups"]]


def _sizes(nodegroup: Any) -> Json:
    scaling = nodegroup.scaling_config
    return {
        "MinSize": scaling["minSize"],
        "MaxSize": scaling["maxSize"],
        "DesiredCapacity": scaling["desiredSize"],
    }


def _check_scaling(scaling: Json) -> None:
    if not scaling["minSize"] <= scaling["desiredSize"] <= scaling["maxSize"]:
        message = "desiredSize must be between minSize and maxSize"
        raise AwsError("InvalidParameterException", message)
