"""Loads the records that a group's plan needs, at a cost that does not grow with the group."""

from collections.abc import Mapping

from tagbind.app import App
from tagbind.core.binding.matching import consents
from tagbind.core.model import Group, Life
from tagbind.core.model.ledger import Ledger
from tagbind.core.model.records import Record
from tagbind.key import Key
from tagbind.store.store import RECORDS


def linked_records(
    app: App,
    arn: str,
    group: Group | None,
    ledger: Ledger,
    changed: Mapping[Key, Record | None] = frozendict(),
) -> list[Record]:
    """A group of 900 lone instances has 900 records, and one join changes one of them.

    A change to a record comes with a request that names it, and the sweep replaces any that is
    lost. So a worker may reuse its copy of one that is as the last plan saw it. `changed` are
    those that were named, as they have just been read.
    """
    records, unread = [record for record in changed.values() if record], set()
    for key in ledger.seen.keys() - changed.keys():
        copy, digest = app.store.documents.copy_of(RECORDS, key), ledger.seen[key]
        if copy and group and _is_settled(copy.value, group) and copy.value.digest() == digest:
            records.append(copy.value)
        else:
            unread.add(key)
    records += app.store.records_of(sorted(unread)).values()
    return [record for record in records if arn in record.groups]


def _is_settled(record: Record, group: Group) -> bool:
    """Whether the plan will use nothing of it that its digest leaves out."""
    workload = record.workload
    return (
        [member.life for member in workload.members] == [Life.SERVING]
        and workload.desired <= 1
        and not (workload.scaling_groups or workload.deployment)
        and all(link.lost is None for link in record.links)
        and consents(group, workload)
    )
