"""What the handlers did over a stretch of simulated time, and the ways of counting it."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Any

from tagbind.aws.errors import THROTTLES
from tagbind.resync.audit import AUDITS
from tagbind.store import codec
from tagbind.store.store import CONTROL
from tagbind.workqueue.queue import Message
from tagbind_sandbox.gateway import Call
from tagbind_sandbox.invocation import Invocation

REGISTER, DEREGISTER = "RegisterTargets", "DeregisterTargets"
DAY = 86_400


@dataclass(frozen=True)
class Usage:
    seconds: float
    calls: list[Call]
    """Attempts: a retry counts again."""
    invocations: list[Invocation]

    def __add__(self, later: Usage) -> Usage:
        calls, invocations = self.calls + later.calls, self.invocations + later.invocations
        return Usage(self.seconds + later.seconds, calls, invocations)

    @property
    def caused(self) -> Usage:
        """Without the sweeps and audits, which run on the clock whatever happens."""
        return self.of([one for one in self.invocations if not _is_routine(one)])

    def of(self, kept: list[Invocation]) -> Usage:
        members = set(kept)
        return Usage(self.seconds, [c for c in self.calls if c.invocation in members], kept)

    def to(self, service: str, *operations: str) -> list[Call]:
        calls = (call for call in self.calls if call.service == service)
        return [call for call in calls if not operations or call.operation in operations]

    @property
    def elb(self) -> int:
        return len(self.to("elbv2"))

    @property
    def served(self) -> Usage:
        """Without the attempts that were throttled, which depend on how a client backs off."""
        calls = [call for call in self.calls if call.error not in THROTTLES]
        return Usage(self.seconds, calls, self.invocations)

    @property
    def control_plane(self) -> int:
        return sum(call.service not in ("dynamodb", "sqs") for call in self.calls)

    @property
    def throttled(self) -> int:
        return len(self.calls) - len(self.served.calls)

    @property
    def cpu(self) -> float:
        """Real seconds in the handlers and boto3. The sandbox's and moto's are not in it."""
        return sum(invocation.cpu for invocation in self.invocations)

    def writes(self, *operations: str) -> list[Call]:
        """The registrations and deregistrations that took effect."""
        calls = self.to("elbv2", *(operations or (REGISTER, DEREGISTER)))
        return [call for call in calls if call.took_effect]

    def written_at(self, operation: str) -> dict[str, float]:
        """When each target's id was first written."""
        calls = reversed(self.writes(operation))
        return {target["Id"]: call.time for call in calls for target in call.params["Targets"]}

    def items_written(self, *, bookkeeping: bool = True) -> int:
        """Bookkeeping is the installation's own few items: its last sweep and its ELB rate."""
        keys = (key for call in self.to("dynamodb") for key in written_keys(call))
        return sum(
            bookkeeping or partition.split("/")[1] not in (CONTROL, "bulkhead")
            for partition, _ in keys
        )

    def peak_elb_rate(self, since: float = 0) -> float:
        """Calls a second, in the busiest minute."""
        times = [round(call.time * 1000) for call in self.to("elbv2") if call.time >= since]
        counts = (bisect_left(times, time + 60_000) - index for index, time in enumerate(times))
        return max(counts, default=0) / 60

    def daily(self, count: float) -> float:
        return count * DAY / self.seconds


def written_keys(call: Call) -> list[tuple[str, str]]:
    requests: list[Any] = []
    if call.operation in ("PutItem", "UpdateItem", "DeleteItem"):
        requests = [call.params]
    elif call.operation == "BatchWriteItem":
        [batch] = call.params["RequestItems"].values()
        requests = [request for entry in batch for request in entry.values()]
    items = (request.get("Item") or request["Key"] for request in requests)
    return [(item["pk"]["S"], item["sk"]["S"]) for item in items]


def _is_routine(invocation: Invocation) -> bool:
    if invocation.function == "reconciler":
        messages = (codec.loads(record["body"], Message) for record in invocation.event["Records"])
        return all(message.to.controller in AUDITS for message in messages)
    return invocation.function == "sweeper"
