"""What a group needs to know from services other than ELB. It asks, and never waits for the answer.

There are three questions: whether a workload is still as its record says, which subnets the VPC
has, and whether the group has had traffic. The answers come as requests, and are kept in the job's
memo for as long as they are of use.
"""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from ipaddress import ip_network

from tagbind.backoff import backoff
from tagbind.controllers import names
from tagbind.controllers.context import Context, TaskContext
from tagbind.core.model import Group, Target
from tagbind.core.model.requests import ReconcileRequest, RefreshRequest
from tagbind.core.plan.confirmation import Reads, unconfirmed, withhold
from tagbind.core.plan.desired import Network, needs_subnets
from tagbind.core.plan.inputs import PlanInput
from tagbind.core.plan.planner import Plan
from tagbind.elb.traffic import read_traffic
from tagbind.key import Key
from tagbind.store import codec
from tagbind.workqueue.priority import Priority

# An unanswered question is repeated after this many seconds, and then less and less often.
_ASK_AGAIN = 4


@dataclass(frozen=True, slots=True)
class Memo:
    reads: Reads = field(default_factory=Reads)
    asked: Mapping[Key, float] = field(default_factory=dict)  # When to ask again, by workload.
    unanswered: int = 0  # How many times in a row.
    subnets: tuple[str, ...] | None = None


codec.declare(Reads, "found confirmed")
codec.declare(Memo, "reads asked unanswered subnets")


class Questions:
    def __init__(self, ctx: Context, requests: Sequence[ReconcileRequest]) -> None:
        self._ctx, self._requests = ctx, requests
        self._memo = memo = ctx.memo(Memo)
        found, confirmed = dict(memo.reads.found), dict(memo.reads.confirmed)
        self._subnets = memo.subnets
        for request in requests:
            if request.workload and request.read_at:
                (confirmed if request.confirms else found)[request.workload] = request.read_at
            self._subnets = self._subnets if request.subnets is None else request.subnets
        self._reads = Reads(found, confirmed)
        self._outsiders: set[Key] = set()
        self.waiting: Mapping[Target, Key] = {}
        # The pass that asked had waited for the ELB rate already. Were its answer to wait again, it
        # would be too old to use whenever the line is long.
        self.is_admitted = any(each.confirms and each.workload in memo.asked for each in requests)

    def subnets(self, group: Group) -> tuple[Network, ...] | None:
        if self._subnets is None or group.arn != self._ctx.key.id:
            return None
        return tuple(map(ip_network, self._subnets))

    def answers(self, inputs: PlanInput) -> PlanInput:
        """The input, with what the requests add to it."""
        group = inputs.observed.group
        self._outsiders = {
            k for k, record in inputs.records.items() if needs_subnets(group, record)
        }
        traffic = [each.traffic for each in self._requests if each.traffic]
        return replace(
            inputs,
            adopt=frozenset({*each.adopt for each in self._requests}),
            traffic=traffic[-1] if traffic else inputs.traffic,
        )

    def confirmed(self, inputs: PlanInput, plan: Plan) -> Plan:
        """The plan without the writes that need a fresh read first."""
        self.waiting = unconfirmed(inputs, plan, self._reads)
        return withhold(inputs, plan, self.waiting)

    def ask(self, plan: Plan) -> tuple[Memo, float | None]:
        """Returns what to keep for the next pass, and when to ask again if no answer comes."""
        ctx, memo, now = self._ctx, self._memo, time.time()
        if plan.needs_traffic:
            ctx.outbox.task(names.TRAFFIC, ctx.key, (), Priority.NORMAL)
        subnets = self._subnets if self._outsiders else None
        # A workload's reply brings the subnets with it.
        needed = {*self.waiting.values(), *(self._outsiders if subnets is None else ())}
        if not needed:
            return Memo(subnets=subnets), None
        due = sorted(key for key in needed if memo.asked.get(key, 0) <= now)
        unanswered = memo.unanswered + any(key in memo.asked for key in due)
        again = now + backoff(unanswered + 1, _ASK_AGAIN)
        asked = {key: again if key in due else memo.asked[key] for key in sorted(needed)}
        if due:
            ctx.outbox.refresh(RefreshRequest(ctx.key, reply_to=ctx.key.id, then=tuple(due)))
        return Memo(self._reads.recent(now), asked, unanswered, subnets), min(asked.values())


def answer_about_traffic(ctx: TaskContext, _: str) -> None:
    ctx.enter("cloudwatch")
    traffic = read_traffic(ctx.app.clients, ctx.key.id, time.time())
    ctx.outbox.reconcile(ctx.key.id, ReconcileRequest(traffic=traffic))
