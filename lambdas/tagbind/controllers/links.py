"""What linking a workload to its groups needs from the table, for every controller that does it."""

from collections.abc import Iterable, Mapping

from tagbind.app import App
from tagbind.controllers import names
from tagbind.core.binding.links import bind
from tagbind.core.binding.matching import Catalog
from tagbind.core.model import GROUP
from tagbind.core.model.ledger import Ledger
from tagbind.core.model.records import Record
from tagbind.key import Key


def catalog(app: App) -> Catalog:
    """Every group, read again only if the one job that writes them has run since last time.

    Each pass gives the job a new fencing token, so between passes that is the groups' version.
    """
    subject = Key(app.settings.account, GROUP)
    job = app.jobs.of(names.GROUP_TAGS, [subject]).get(subject)
    return app.store.catalog(job.fencing_token if job and not job.lease else None)


def ledgers_for(app: App, records: Iterable[Record]) -> Mapping[str, Ledger]:
    """Those that `bind` needs: of the groups to which a link is lost."""
    return app.store.ledgers(
        sorted({link.group for each in records for link in each.links if link.lost is not None})
    )


def stale(
    app: App, records: Iterable[Record], groups: Catalog, ledgers: Mapping[str, Ledger], now: float
) -> list[Key]:
    """The workloads whose links are no longer what their stored tags come to."""
    return [
        record.workload.key
        for record in records
        if bind(record.workload, record, groups, ledgers, app.keys, now) != record
    ]
