"""What a controller is given for one pass, and what it gives back."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from tagbind.app import App
from tagbind.controllers.outbox import Outbox
from tagbind.core.findings import Finding
from tagbind.elb.rate import Booking
from tagbind.key import Key
from tagbind.store import codec
from tagbind.store.documents import VersionedMap
from tagbind.workqueue.jobs import Job
from tagbind.workqueue.lease import Lease
from tagbind.workqueue.priority import Priority


@dataclass(frozen=True, slots=True)
class Result:
    state: object = None  # Stored as a document, if the pass read one with `Context.state`.
    requeue_at: float | None = None
    findings: tuple[Finding, ...] = ()
    unfinished: bool = False  # Part of its work failed, and `requeue_at` is the retry.
    priority: Priority = Priority.NORMAL_BULK  # Of the pass at `requeue_at`.
    memo: object = None  # Kept with the job: what the next pass needs, and could do without.
    debounce: float = 1  # Seconds that this pass adds to the job's debounce.


def findings_of(job: Job) -> tuple[Finding, ...]:
    """What the job's last pass reported."""
    return codec.unpack(job.status, tuple[Finding, ...]) if job.status else ()


class TaskContext:
    """For work that needs no lease, because doing it twice at once is harmless."""

    def __init__(self, app: App, key: Key, priority: Priority) -> None:
        self.app = app
        self.key = key
        self.priority = priority
        self.outbox = Outbox(app)
        self.booking = Booking(priority)
        self.bulkheads = ExitStack()

    def has_time(self) -> bool:
        """Whether another call may start. If not, the pass keeps what it has done and returns."""
        return self.app.clients.meter.has_time()

    def enter(self, service: str) -> None:
        """Comes before the first call to a service. Raises NotYet if the pass must wait."""
        inside = self.app.bulkheads.inside(self.key.account, service, self.priority)
        self.bulkheads.enter_context(inside)

    def admit(self, calls: int, writes: int = 0) -> None:
        """As `enter`, for ELB, with an estimate of the calls that is settled afterwards."""
        if not self.priority.is_urgent:  # Urgent passes have workers of their own.
            self.enter("elbv2")
        booking = Booking(self.priority, calls, writes)
        self.app.rate.book(booking)
        self.booking = booking


class Context(TaskContext):
    def __init__(self, app: App, lease: Lease) -> None:
        super().__init__(app, lease.job.key.subject, lease.priority)
        self._lease = lease
        self._states: VersionedMap[Key, Any] | None = None
        self.job = lease.job
        self.started = lease.started

    def requests[T](self, shape: type[T]) -> list[T]:
        """The oldest requests for this job. They are acknowledged once the pass has finished."""
        return self._lease.requests(shape)

    def memo[T](self, shape: type[T]) -> T:
        return codec.unpack(self.job.memo, shape) if self.job.memo else shape()

    def state[T](self, shape: type[T]) -> T:
        """What the last pass stored. The shape's defaults are an empty state."""
        self._states = self.app.store.states(self.job.key.controller, [self.key], shape)
        state: T = self._states.get(self.key, shape())
        return state

    def save(self, state: object) -> None:
        """Stores the state now, ahead of a write to AWS that a crash must not make us forget."""
        assert self._states is not None, "A state is read before it is saved"
        self.check()
        self._states.keep(self.key, state)

    def check(self) -> None:
        """Comes before each write: raises Conflict if this worker may have lost its lease."""
        self._lease.check()
