"""Runs what a message asks for: one pass of a job under its lease, or one task."""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress

from tagbind.app import App
from tagbind.aws.errors import FAILURES, read_failed
from tagbind.controllers import names
from tagbind.controllers.context import Context, Result, TaskContext, findings_of
from tagbind.controllers.followers import FOLLOWERS
from tagbind.controllers.outbox import Outbox
from tagbind.core.model import GROUP, group_name
from tagbind.core.model.requests import ReconcileRequest
from tagbind.elb.rate import Booking
from tagbind.key import Key
from tagbind.store import codec
from tagbind.store.store import NeedsUpgrade
from tagbind.store.table import Conflict
from tagbind.workqueue.bulkhead import BackedOff
from tagbind.workqueue.jobs import Job
from tagbind.workqueue.lease import Lease
from tagbind.workqueue.line import NotYet
from tagbind.workqueue.queue import Message

type Controller = Callable[[Context], Result]
type Task = Callable[[TaskContext, str], None]

# After a pass this short, the worker runs the next job itself and saves a trip through the queue.
_QUICK = 2
_UPGRADE_POLL = 1


class Worker:
    def __init__(
        self, app: App, controllers: Mapping[str, Controller], tasks: Mapping[str, Task]
    ) -> None:
        self._app = app
        self._controllers = controllers
        self._tasks = tasks

    def knows(self, message: Message) -> bool:
        return message.to.controller in (self._tasks if message.payload else self._controllers)

    def run(self, message: Message) -> None:
        app, meter = self._app, self._app.clients.meter
        started, first = time.time(), message
        following: Message | None = message
        # The ELB rate is settled last, off the path from the event to the write.
        with ExitStack() as settlements:
            while following:
                calls, writes = _elb_use(app)
                try:
                    run = self._task if following.payload else self._pass
                    ctx, messages = run(following)
                except Conflict:
                    return  # The message is stale, or another worker has the lease.
                made, written = _elb_use(app)
                used = Booking(ctx.priority, made - calls, written - writes)
                settlements.callback(app.rate.settle, ctx.booking, used)
                quick = time.time() < started + _QUICK and meter.has_time()
                following = _take_next(messages, first) if quick else None
                app.queue.send(messages)

    def _pass(self, message: Message) -> tuple[TaskContext, list[tuple[Message, float]]]:
        app = self._app
        lease = Lease(app.table, message)
        ctx = Context(app, lease)
        give_back = self._attempt(ctx, lease)
        # Requests are passed on before the inbox is emptied: a crash repeats work and loses none.
        messages = ctx.outbox.post(time.time())
        # If the lease was lost, its new holder has the inbox and sends the next message.
        with suppress(Conflict):
            job = give_back()
            for finding in findings_of(job):
                if finding not in findings_of(ctx.job):
                    app.report(finding)
            messages += filter(None, [job.next_message(time.time())])
        return ctx, messages

    def _attempt(self, ctx: Context, lease: Lease) -> Callable[[], Job]:
        """Runs the controller, and returns the way in which the lease is to be given back."""
        try:
            with ctx.bulkheads:
                result = self._reconcile(ctx)
                if result.state is not None:
                    ctx.save(result.state)
        except NeedsUpgrade:
            request_upgrade(ctx.app, ctx.outbox)
            return lambda: lease.defer(time.time() + _UPGRADE_POLL)
        except NotYet as wait:
            until = wait.until
            return lambda: lease.defer(until)
        except Conflict:
            return lambda: lease.fail(b"")
        except Exception as error:
            if not isinstance(error, FAILURES):
                ctx.app.log.exception("pass failed", job=str(ctx.job.key))
            status = codec.pack([read_failed(_name(ctx.key), error)])
            return lambda: lease.fail(status)
        return lambda: lease.finish(
            memo=_packed(result.memo),
            status=_packed(result.findings),
            requeue_at=result.requeue_at,
            priority=result.priority,
            unfinished=result.unfinished,
            debounce=result.debounce,
        )

    def _reconcile(self, ctx: Context) -> Result:
        name = ctx.job.key.controller
        # In an account that is no longer a member, hooks and rollouts are out of reach for good.
        for follower in FOLLOWERS:
            if follower.name == name and not self._app.settings.serves(ctx.key.account):
                # These are read only so that the state is erased and the inbox emptied.
                ctx.state(follower.state)
                ctx.requests(ReconcileRequest)
                return Result(follower.state())
        return self._controllers[name](ctx)

    def _task(self, message: Message) -> tuple[TaskContext, list[tuple[Message, float]]]:
        ctx, again = TaskContext(self._app, message.to.subject, message.priority), None
        if 0 < message.expires < time.time() and not message.priority.is_urgent:
            return ctx, []  # SQS would bring back one that keeps failing for hours.
        try:
            with ctx.bulkheads:
                self._tasks[message.to.controller](ctx, message.payload)
        except NeedsUpgrade:
            request_upgrade(ctx.app, ctx.outbox)
            again = time.time() + _UPGRADE_POLL
        except BackedOff:
            pass  # Tasks would pile up for as long as the outage lasts, and the sweep sends more.
        except NotYet as wait:
            again = wait.until
        except Conflict:
            again = time.time()  # It lost a race to write, and no lease holder will redo it.
        messages = ctx.outbox.post(time.time())
        if again and again < message.expires:
            messages.append((message, again - time.time()))
        return ctx, messages


def request_upgrade(app: App, outbox: Outbox, job: str = "") -> None:
    """`job` is a format 1 job whose inbox needs passing on."""
    outbox.ask(names.UPGRADE, Key(app.settings.account, "table"), job)


def _take_next(messages: list[tuple[Message, float]], first: Message) -> Message | None:
    """An urgent worker takes only urgent work, so that no slow service can ever occupy it."""
    if messages and messages[0][1] <= 0:
        following = messages[0][0]
        if following.priority.is_urgent or not first.priority.is_urgent:
            return messages.pop(0)[0]
    return None


def _elb_use(app: App) -> tuple[int, int]:
    meter = app.clients.meter
    writes = meter.operations["RegisterTargets"] + meter.operations["DeregisterTargets"]
    return meter.attempts["elbv2"], writes


def _packed(value: object) -> bytes:
    return b"" if value is None or value == type(value)() else codec.pack(value)


def _name(key: Key) -> str:
    return group_name(key.id) if key.kind == GROUP and key.id else key.id or key.kind
