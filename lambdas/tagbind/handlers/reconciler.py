"""Runs the passes and tasks of both work queues."""

import json
from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from tagbind.controllers import group_tags, names, upgrade
from tagbind.controllers.lifecycle_hook import controller as lifecycle_hook
from tagbind.controllers.outbox import Outbox
from tagbind.controllers.rollouts import ecs as ecs_rollouts
from tagbind.controllers.rollouts import instance_refresh
from tagbind.controllers.strangers import Strangers
from tagbind.controllers.targets import controller as targets
from tagbind.controllers.targets.questions import answer_about_traffic
from tagbind.controllers.worker import Worker, request_upgrade
from tagbind.controllers.workloads import controller as workloads
from tagbind.controllers.workloads.overdue import apply_overdue_events
from tagbind.handlers.startup import start
from tagbind.resync import members
from tagbind.resync.audit import AUDITS
from tagbind.store import codec, format1
from tagbind.workqueue.queue import Message

app = start("elb", "ec2")
worker = Worker(
    app,
    controllers={
        names.GROUP_TAGS: group_tags.reconcile,
        names.WORKLOADS: workloads.reconcile,
        names.TARGETS: targets.reconcile,
        names.HOOK: lifecycle_hook.reconcile,
        names.ROLLOUT: ecs_rollouts.reconcile,
        names.REFRESH: instance_refresh.reconcile,
        names.UPGRADE: upgrade.reconcile,
        names.MEMBERS: members.reconcile,
    },
    tasks={
        names.OVERDUE_EVENTS: apply_overdue_events,
        names.STRANGERS: Strangers().identify,
        names.TRAFFIC: answer_about_traffic,
        **AUDITS,
    },
)


def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    meter = app.clients.meter
    meter.start(context.get_remaining_time_in_millis() / 1000)
    failed = []
    for record in event["Records"]:
        try:
            _handle(record["body"], record["eventSourceARN"].rpartition(":")[2])
        except Exception:
            app.log.exception("message failed", message_id=record["messageId"])
            failed.append({"itemIdentifier": record["messageId"]})
    if meter.attempts["elbv2"]:
        app.measure("ElbCalls", meter.attempts["elbv2"])
        app.measure("ElbThrottles", meter.throttled["elbv2"])
    app.flush_metrics()
    return {"batchItemFailures": failed}


def _handle(body: str, queue: str) -> None:
    try:
        raw = json.loads(body)
        old_job = format1.job_of_message(raw)
        message = codec.build(raw, Message) if old_job is None else None
        if message and not worker.knows(message):
            raise ValueError(f"there is no controller {message.to.controller!r}")
        # Operators may send to the work queue. Only tagbind's roles may send to the urgent one.
        if message and message.priority.is_urgent and not app.settings.urgent_queue.endswith(queue):
            raise ValueError("an urgent message came by the work queue")
    except ValueError, LookupError, TypeError, AttributeError:
        app.log.exception("unreadable message")
        app.queue.dead_letter(body)
        return
    if message:
        worker.run(message)
    elif old_job:
        outbox = Outbox(app)
        request_upgrade(app, outbox, old_job)
        outbox.send()
