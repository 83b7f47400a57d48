"""Collects a pass's requests for other jobs, so that each job is asked once."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from tagbind.app import App
from tagbind.aws.shapes import chunks
from tagbind.controllers import names
from tagbind.core.model import GROUP, group_key
from tagbind.core.model.requests import ReconcileRequest, RefreshRequest
from tagbind.key import Key
from tagbind.store import codec
from tagbind.workqueue.jobs import REQUESTS_PER_ITEM
from tagbind.workqueue.priority import Priority
from tagbind.workqueue.queue import JobKey, Message

# Of one workload's groups, this many go at full priority. The rest are bulk.
_AT_FULL_PRIORITY = 8
# Beyond ELB's burst they are spread out at its write rate, so that they do not fill the queue only
# to be turned away.
_AT_ONCE, _SECONDS_APART = 16, 0.25
# Seconds from a final event's arrival for which the ordinary read may try to deal with it.
_PATIENCE = 3
# A task that has waited this long is dropped: by then the sweep has sent its successor.
_TASK_LIFETIME = 300


@dataclass(frozen=True, slots=True)
class FinalEvents:
    """For `workloads.overdue`, in case these are still in their inbox when it looks."""

    inbox: tuple[str, ...]  # The key of their item there. Empty if they went to no job.
    requests: tuple[RefreshRequest, ...]


codec.declare(FinalEvents, "inbox requests")


class Outbox:
    def __init__(self, app: App) -> None:
        self._app = app
        self._requests: dict[JobKey, list[object]] = defaultdict(list)
        self._order: dict[JobKey, tuple[Priority, float]] = {}
        self._tasks: list[tuple[Message, float]] = []

    def refresh(self, request: RefreshRequest) -> None:
        """Has a workload or target group read again."""
        key, sources = request.key, self._app.sources
        priority = Priority.NORMAL_BULK if request.swept else Priority.NORMAL
        if key.kind == GROUP:
            self.ask(names.GROUP_TAGS, key._replace(id=""), request, priority)
        elif sources.knows(key):
            subject = key._replace(id="") if sources.of(key).shares_job else key
            self.ask(names.WORKLOADS, subject, request, priority)

    def reconcile(
        self, group: str, request: ReconcileRequest, priority: Priority | None = None, rank: int = 0
    ) -> None:
        """`rank` is how many other groups the same change has already asked."""
        if priority is None:
            priority = Priority.NORMAL_BULK if request.swept else Priority.NORMAL
        delay = max(rank - _AT_ONCE, 0) * _SECONDS_APART
        priority = priority if rank < _AT_FULL_PRIORITY else priority.bulk
        self.ask(names.TARGETS, group_key(group), request, priority, delay)

    def ask(
        self,
        controller: str,
        subject: Key,
        request: object,
        priority: Priority = Priority.NORMAL,
        delay: float = 0,
    ) -> None:
        job, order = JobKey(controller, subject), (priority, delay)
        self._requests[job].append(request)
        self._order[job] = min(order, self._order.get(job, order))

    def task(
        self, name: str, subject: Key, payload: object, priority: Priority, delay: float = 0
    ) -> None:
        expires = time.time() + delay + _TASK_LIFETIME
        message = Message(JobKey(name, subject), priority, "", codec.dumps(payload), expires)
        self._tasks.append((message, delay))

    def watch(
        self, subject: Key, requests: Sequence[object], now: float, inbox: tuple[str, ...] = ()
    ) -> None:
        """Has the final events among these applied, if no read deals with them in time."""
        final = [r for r in requests if isinstance(r, RefreshRequest) and r.note and r.note.final]
        for some in chunks(final, REQUESTS_PER_ITEM):
            delay = round(min(each.at for each in some) + _PATIENCE - now)
            events = FinalEvents(inbox, tuple(some))
            self.task(names.OVERDUE_EVENTS, subject, events, Priority.URGENT, delay)

    def post(self, now: float) -> list[tuple[Message, float]]:
        """Delivers the requests. Returns the messages that must now be sent, best first."""
        requests = {job: list(dict.fromkeys(some)) for job, some in self._requests.items()}
        order = sorted(self._order.items(), key=lambda pair: pair[1])
        self._requests.clear()
        self._order.clear()
        for job, item in self._app.jobs.deliver(requests, now).items():
            self.watch(job.subject, requests[job], now, item)
        marks = (self._app.jobs.mark(job, priority, now, delay) for job, (priority, delay) in order)
        messages, self._tasks = [*filter(None, marks), *self._tasks], []
        return messages

    def send(self, now: float | None = None) -> None:
        self._app.queue.send(self.post(now or time.time()))
