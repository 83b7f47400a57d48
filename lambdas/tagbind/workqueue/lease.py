"""The right to run one pass of a job."""

import time

from tagbind.backoff import backoff
from tagbind.store import codec
from tagbind.store.table import Conflict, ItemKey, Table, token
from tagbind.workqueue.jobs import Job, dirty_mark, inbox, item_key
from tagbind.workqueue.priority import Priority
from tagbind.workqueue.queue import Message

# ELB takes no fencing token, so the lease outlasts the reconciler's 30-second time-out: by the
# time another worker can take it, Lambda has killed this one.
LEASE_SECONDS = 40
_LONGEST_WRITE = 8  # Seconds from a write's start to its client's time-out, and a little more.
REQUESTS_PER_PASS = 500
_LONGEST_DEBOUNCE = 4
# A job with nothing to remember keeps its item this long, for the sake of its debounce.
_IDLE_LIFETIME = 3600
_MINE = "#fencing_token = :token"


class Lease:
    def __init__(self, table: Table, message: Message) -> None:
        """Raises Conflict if the message is stale or another worker has the job."""
        self._table = table
        self._key = item_key(message.to)
        self._read: list[ItemKey] = []
        self._unread = False
        self._token = token()
        self.started = time.time()
        marks = ", ".join(f"#{dirty_mark(priority)}" for priority in Priority)
        # The pass takes the priority of the best mark, so it needs the item as it was before.
        before = table.exchange(
            self._key,
            "SET #fencing_token = :mine, #lease = :end,"
            f" #pending_since = if_not_exists(#pending_since, :now) REMOVE {marks}, #expires",
            f"({_MINE} AND attribute_not_exists(#lease)) OR #lease < :now"
            " OR #fencing_token = :mine",  # This attempt's first reply was lost.
            token=message.fencing_token,
            mine=self._token,
            now=self.started,
            end=self.started + LEASE_SECONDS,
        )
        self.job = Job.of(before)
        self._memo = self.job.memo
        owed = [self.job.requeue_priority] * bool(self.job.deferred or self.job.failures)
        self.priority = min([message.priority, *self.job.dirty_at, *owed])

    def requests[T](self, shape: type[T]) -> list[T]:
        """The oldest requests in the inbox. They stay there until a pass finishes."""
        found: list[T] = []
        for item in self._table.query(inbox(self.job.key), page_size=REQUESTS_PER_PASS + 1):
            if len(found) >= REQUESTS_PER_PASS:
                self._unread = True
                break
            found += codec.unpack(item["body"], tuple[shape, ...])  # type: ignore[valid-type]
            self._read.append((item["pk"], item["sk"]))
        return found

    def check(self) -> None:
        """Comes before each write that DynamoDB cannot refuse on the lease's behalf."""
        if time.time() > self.started + LEASE_SECONDS - _LONGEST_WRITE:
            raise Conflict

    def finish(
        self,
        *,
        memo: bytes = b"",
        status: bytes = b"",
        requeue_at: float | None = None,
        priority: Priority = Priority.ROUTINE,
        unfinished: bool = False,
        debounce: float = 0,
    ) -> Job:
        """Acknowledges the requests that were read, and gives the job back."""
        self.check()
        if memo and memo != self._memo and self._read:
            # The memo may be all that is left of a request, so it is stored before that goes.
            self._table.update(self._key, "SET #memo = :memo", _MINE, memo=memo, token=self._token)
        self._memo = memo
        self._table.delete_all(self._read)
        if self._unread:
            requeue_at, priority = time.time(), min(priority, self.priority)
        # Only passes that were asked for count towards a burst, and timers do not.
        spent = max(self.job.debounce_until, self.started) + debounce * bool(self._read)
        return self._release(
            requeue_at,
            priority,
            status=status,
            failures=int(unfinished),
            pending=unfinished,
            debounce_until=min(spent, self.started + _LONGEST_DEBOUNCE),
        )

    def fail(self, status: bytes) -> Job:
        """Gives the job back with its inbox as it was, to be tried again after a back-off."""
        failures = self.job.failures + 1
        requeue_at = time.time() + backoff(failures)
        return self._release(requeue_at, self.priority, status=status, failures=failures)

    def defer(self, until: float) -> Job:
        """Gives the job back untouched, to wait for its place in line."""
        job = self.job
        return self._release(
            until, self.priority, status=job.status, failures=job.failures, deferred=True
        )

    def _release(
        self,
        requeue_at: float | None,
        priority: Priority,
        *,
        status: bytes,
        failures: int,
        pending: bool = True,
        deferred: bool = False,
        debounce_until: float = 0,
    ) -> Job:
        idle = not (requeue_at or status or self._memo)
        values = {
            "debounce_until": debounce_until or self.job.debounce_until or None,
            "deferred": 1 if deferred else None,
            "expires": int(self.started) + _IDLE_LIFETIME if idle else None,
            "failures": failures or None,
            "lease": None,
            "memo": self._memo or None,
            "pending_since": (self.job.pending_since or self.started) if pending else None,
            "requeue_at": requeue_at,
            "requeue_priority": int(priority) if requeue_at else None,
            "status": status or None,
        }
        change = "SET {} REMOVE {}".format(
            ", ".join(f"#{name} = :{name}" for name, value in values.items() if value is not None),
            ", ".join(f"#{name}" for name, value in values.items() if value is None),
        )
        return Job.of(self._table.update(self._key, change, _MINE, token=self._token, **values))
