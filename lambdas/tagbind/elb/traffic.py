"""Asks CloudWatch whether a target group has had requests lately. A failure counts as traffic."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from tagbind.aws.clients import Clients
from tagbind.aws.errors import FAILURES, ReadError
from tagbind.core.model.groups import METRIC_PERIOD, QUIET, Traffic

if TYPE_CHECKING:
    from types_boto3_cloudwatch.type_defs import MetricDataQueryTypeDef, MetricDataResultTypeDef

# By the kind in a load balancer's ARN. A connection that stays open is traffic but no new flow.
_FLOWS = ("NewFlowCount", "ActiveFlowCount")
_METRICS = {
    "app": ("AWS/ApplicationELB", ("RequestCount",)),
    "net": ("AWS/NetworkELB", _FLOWS),
    "gwy": ("AWS/GatewayELB", _FLOWS),
}
# How far back to look for proof that a metric is published for the group at all.
_LOOK_BACK = 6 * 3600


def read_traffic(clients: Clients, arn: str, now: float) -> Traffic:
    try:
        groups = clients.elb.describe_target_groups(TargetGroupArns=[arn])["TargetGroups"]
        balancers = [*group.get("LoadBalancerArns", []) for group in groups]
        minutes = [*_busy(clients, arn, each, now) for each in balancers]
    except FAILURES:
        return Traffic(now, failed=True)
    recent = [(end, scope) for end, scope in minutes if end > now - QUIET]
    if not recent:
        return Traffic(now)
    return Traffic(now, max(recent)[0], shared=all(scope != "group" for _, scope in recent))


def _busy(clients: Clients, group: str, balancer: str, now: float) -> Iterator[tuple[float, str]]:
    """The end of each minute with requests, and whether they were the group's or the balancer's.

    A dimension that does not exist gives no data, just as an idle group does. AWS promises the
    group's dimension only for an ALB. Elsewhere, without data for the group, the whole balancer's
    traffic counts as the group's.
    """
    name = balancer.partition(":loadbalancer/")[2]
    kind = name.partition("/")[0]
    namespace, metrics = _METRICS[kind]
    scopes = {"group": {"LoadBalancer": name, "TargetGroup": group.rpartition(":")[2]}}
    if kind != "app":
        scopes["balancer"] = {"LoadBalancer": name}
    queries = [
        _query(f"{scope}{metric}", namespace, metric, dimensions)
        for metric in metrics
        for scope, dimensions in scopes.items()
    ]
    series = _series(clients, queries, now)
    for metric in metrics:
        for scope in scopes:
            found = series[f"{scope}{metric}"]
            for start, count in zip(found["Timestamps"], found["Values"], strict=True):
                if count:
                    yield start.timestamp() + METRIC_PERIOD, scope
            if found["Values"]:
                break


def _query(
    id: str, namespace: str, metric: str, dimensions: dict[str, str]
) -> MetricDataQueryTypeDef:
    return {
        "Id": id,
        "MetricStat": {
            "Metric": {
                "Namespace": namespace,
                "MetricName": metric,
                "Dimensions": [{"Name": k, "Value": v} for k, v in dimensions.items()],
            },
            "Period": METRIC_PERIOD,
            "Stat": "Sum",
        },
    }


def _series(
    clients: Clients, queries: list[MetricDataQueryTypeDef], now: float
) -> dict[str, MetricDataResultTypeDef]:
    reply = clients.cloudwatch.get_metric_data(
        MetricDataQueries=queries,
        StartTime=datetime.fromtimestamp(now - _LOOK_BACK, UTC),
        EndTime=datetime.fromtimestamp(now, UTC),
    )
    # CloudWatch reports a failed query inside a successful reply, with no values.
    complete = {r["Id"]: r for r in reply["MetricDataResults"] if r["StatusCode"] == "Complete"}
    if len(complete) < len(queries):
        raise ReadError("CloudWatch answered only in part")
    return complete
