"""Jobs that run one pass at a time, however many events ask for one.

Asking leaves requests in the job's inbox and marks its item dirty, once for each priority. Only
whoever sets a mark sends a message. Taking the lease clears the marks and changes the job's fencing
token, which makes every message still in flight stale. Giving it back reveals any mark that was set
meanwhile, so a change that lands during a pass causes another.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from tagbind.aws.shapes import chunks
from tagbind.key import Key
from tagbind.store import codec
from tagbind.store.table import Item, ItemKey, Table, sharded, token
from tagbind.workqueue.priority import Priority
from tagbind.workqueue.queue import JobKey, Message

JOBS = "jobs"
REQUESTS_PER_ITEM = 200
_INBOX_LIFETIME = 4 * 86400
# Seconds by which two workers' clocks may differ, and so by which a delayed message may be early.
CLOCK_SKEW = 0.5
# A pass that is this many seconds overdue has probably lost its message.
_OVERDUE = 10
# The debounce that a job may run up before its passes are delayed: enough for two to start at once.
_DEBOUNCE_CREDIT = 1.1
_LONGEST_URGENT_DEBOUNCE = 1


def dirty_mark(priority: Priority) -> str:
    return f"dirty_{priority.name.lower()}"


def item_key(job: JobKey) -> ItemKey:
    return sharded(JOBS, job)


def inbox(job: JobKey) -> str:
    return f"inbox/{job}"


@dataclass(frozen=True, slots=True)
class Job:
    key: JobKey
    fencing_token: str
    lease: float = 0  # When it ends, while a pass has it.
    dirty_at: Mapping[Priority, float] = field(default_factory=dict)
    requeue_at: float = 0
    requeue_priority: Priority = Priority.ROUTINE
    deferred: bool = False  # `requeue_at` is its place in line for a rate or a bulkhead.
    debounce_until: float = 0  # Runs ahead of the clock while passes come in a burst.
    pending_since: float = 0  # Since when it has had work that it could not finish.
    failures: int = 0
    status: bytes = b""  # What the controller reported of the last pass.
    memo: bytes = b""  # What the controller carries from one pass to the next.

    @classmethod
    def of(cls, item: Item) -> Job:
        times = ("lease", "requeue_at", "debounce_until", "pending_since")
        return cls(
            JobKey.parse(item["sk"]),
            item["fencing_token"],
            dirty_at={p: item[dirty_mark(p)] for p in Priority if dirty_mark(p) in item},
            requeue_priority=Priority(int(item.get("requeue_priority", Priority.ROUTINE))),
            deferred="deferred" in item,
            failures=int(item.get("failures", 0)),
            status=item.get("status", b""),
            memo=item.get("memo", b""),
            **{name: item.get(name, 0) for name in times},
        )

    def next_message(self, now: float) -> tuple[Message, float] | None:
        """The message for its next pass and that message's delay, if it needs one."""
        passes = [(max(math.ceil(at - now), 0), p) for at, p in self._wanted_passes(now)]
        if not passes:
            return None
        # A lesser pass may be due a moment sooner, but its message could meet a backlog.
        urgent = [(delay, p) for delay, p in passes if p.is_urgent]
        is_imminent = urgent and min(urgent)[0] <= _LONGEST_URGENT_DEBOUNCE
        delay, priority = min(urgent if is_imminent else passes)
        return Message(self.key, priority, self.fencing_token), delay

    def restart(self) -> Message:
        """The message for a job that has stalled."""
        return Message(self.key, min([Priority.NORMAL, *self.dirty_at]), self.fencing_token)

    def keeps_its_place(self, priority: Priority) -> bool:
        """Whether a request of this priority must wait for the job's place in line."""
        return self.deferred and priority >= self.requeue_priority

    def is_running(self, now: float) -> bool:
        return self.lease > now

    def is_busy(self) -> bool:
        """Whether a pass is running or owed already, so that asking for one would add nothing."""
        return bool(self.lease or self.dirty_at or self.pending_since)

    def is_stalled(self, now: float) -> bool:
        """Whether its worker died or its message was lost."""
        if self.lease:
            return self.lease < now
        marks = (at for priority, at in self.dirty_at.items() if not self.keeps_its_place(priority))
        return any(0 < at < now - _OVERDUE for at in (*marks, self.requeue_at))

    def _wanted_passes(self, now: float) -> Iterator[tuple[float, Priority]]:
        if self.requeue_at:
            yield self.requeue_at, self.requeue_priority
        debounce = math.floor(self.debounce_until - _DEBOUNCE_CREDIT - now)
        for priority, at in self.dirty_at.items():
            if not self.keeps_its_place(priority):
                wait = min(debounce, _LONGEST_URGENT_DEBOUNCE) if priority.is_urgent else debounce
                yield now + max(wait, math.floor(at - now + CLOCK_SKEW)), priority


class Jobs:
    def __init__(self, table: Table) -> None:
        self._table = table

    def deliver(
        self, requests: Mapping[JobKey, Sequence[object]], now: float
    ) -> dict[JobKey, ItemKey]:
        """Fills the inboxes. Returns each one's new item, which stays until a pass has acted."""
        items, last = {}, {}
        for job, some in requests.items():
            for batch in chunks(some, REQUESTS_PER_ITEM):
                last[job] = inbox(job), f"{now:.3f}:{token()}"
                items[last[job]] = {
                    "body": codec.pack(batch),
                    "expires": int(now) + _INBOX_LIFETIME,
                }
        self._table.put_all(items)
        return last

    def mark(
        self, key: JobKey, priority: Priority, now: float, delay: float = 0
    ) -> tuple[Message, float] | None:
        """Asks for a pass. Returns the message to send and its delay, unless one is on its way."""
        mark, due = dirty_mark(priority), round(now + delay, 3)
        change = (
            f"SET #{mark} = if_not_exists(#{mark}, :due),"
            " #fencing_token = if_not_exists(#fencing_token, :token) REMOVE #expires"
        )
        job = Job.of(self._table.update(item_key(key), change, due=due, token=token()))
        marked = job.dirty_at[priority]
        announced = marked != due and marked > now - _OVERDUE
        if job.is_running(now) or announced or job.keeps_its_place(priority):
            return None
        return job.next_message(now)

    def get(self, keys: Iterable[JobKey]) -> dict[JobKey, Job]:
        return _by_key(self._table.get(map(item_key, keys)).values())

    def of(self, controller: str, subjects: Iterable[Key]) -> dict[Key, Job]:
        jobs = self.get(JobKey(controller, subject) for subject in subjects)
        return {key.subject: job for key, job in jobs.items()}

    def all(self) -> dict[JobKey, Job]:
        return _by_key(self._table.query_shards(JOBS))


def _by_key(items: Iterable[Item]) -> dict[JobKey, Job]:
    return {job.key: job for job in map(Job.of, items)}
