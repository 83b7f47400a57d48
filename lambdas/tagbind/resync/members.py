"""Discovery in member accounts. The sweep asks for it, and never waits on another account itself.

One job lists several accounts, so that an idle member costs little more than its own listings. The
job's findings say which accounts cannot be reached, each under the account's id.
"""

import random
from collections import defaultdict
from collections.abc import Sequence

from tagbind.app import App
from tagbind.aws.shapes import chunks
from tagbind.controllers import names
from tagbind.controllers.context import Context, Result, findings_of
from tagbind.controllers.outbox import Outbox
from tagbind.core.findings import Finding
from tagbind.core.model import Workload
from tagbind.core.model.requests import ReconcileRequest, RefreshRequest
from tagbind.key import Key
from tagbind.resync import discovery, schedule
from tagbind.resync.snapshot import Snapshot
from tagbind.workqueue.priority import Priority

_ACCOUNTS_PER_JOB = 10


def request_discovery(app: App, snapshot: Snapshot, outbox: Outbox) -> None:
    """The sweep's part."""
    # With fewer members, a job may have no accounts left. It runs once more, to clear its findings.
    stale = {
        key.subject
        for key, job in snapshot.jobs.items()
        if key.controller == names.MEMBERS and findings_of(job)
    }
    for subject in sorted(jobs(app).keys() | stale):
        outbox.ask(names.MEMBERS, subject, ReconcileRequest(swept=True), Priority.ROUTINE)
    for key, record in snapshot.records.items():
        if not app.settings.serves(key.account) and app.keys.select in record.workload.tags:
            outbox.refresh(RefreshRequest(key, swept=True))


def reconcile(ctx: Context) -> Result:
    app, accounts = ctx.app, jobs(ctx.app).get(ctx.key, ())
    ctx.requests(ReconcileRequest)  # Read only to empty the inbox.
    known: dict[str, dict[Key, Workload]] = defaultdict(dict)
    for key, record in app.store.records().items():
        known[key.account][key] = record.workload

    findings: list[Finding] = []
    # Shuffled, so that an account that hangs does not use up the same others' time on every pass.
    for account in random.sample(accounts, len(accounts)):
        found = discovery.find_in_member(app, account, known[account])
        if not ctx.has_time():
            findings += (each for each in findings_of(ctx.job) if each.resource == account)
        else:
            findings += found.failures
        for audit, delay in schedule.of_changed(app, found.workloads, known[account]):
            subject = audit.keys[0]._replace(id="")
            ctx.outbox.task(audit.name, subject, audit.keys, Priority.ROUTINE, delay)
    return Result(findings=tuple(sorted(findings, key=lambda finding: finding.resource)))


def jobs(app: App) -> dict[Key, Sequence[str]]:
    batches = chunks(sorted(app.settings.members), _ACCOUNTS_PER_JOB)
    return {
        Key(app.settings.account, names.MEMBERS, str(number)): accounts
        for number, accounts in enumerate(batches)
    }
