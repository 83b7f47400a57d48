"""One pass for a workload, or for all of a kind that AWS describes in bulk."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tagbind.controllers import links
from tagbind.controllers.context import Context, Result
from tagbind.controllers.retries import RetrySchedule
from tagbind.controllers.workloads import reader
from tagbind.controllers.workloads.records import Records, holders
from tagbind.core.model.records import Record
from tagbind.key import Key
from tagbind.sources.source import LAG, Subject
from tagbind.sources.subject import expiries

# A pass that found a change adds this to the debounce. One that only read strangers adds far less,
# so that a trickle of their events never delays a tagged launch, while a flood still shares reads.
_DEBOUNCE, _DEBOUNCE_A_STRANGER = 2, 0.15
# Seconds that the pass keeps for passing its news on and giving back its lease.
_TO_FINISH = 8
# With more other records than this to store, the groups that lost a member are told first.
_MANY = 50
# How many groups get a head start: one for each of the urgent queue's workers.
_HEAD_START = 8


def reconcile(ctx: Context) -> Result:
    app, retries = ctx.app, RetrySchedule(ctx)
    if not app.sources.knows(ctx.key):
        return Result()
    if not retries.requests:
        return retries.result(0)
    source = app.sources.of(ctx.key)
    stored = app.store.load(workloads=retries.requests).records
    ctx.enter(source.service)

    subjects = {
        key: Subject.of(key, stored[key].workload if key in stored else None, requests)
        for key, requests in retries.requests.items()
    }
    read_at, reading = time.time(), reader.Reading()
    # Those that failed last time go apart, so that they cannot fail the rest.
    for failed in (False, True):
        some = (each for key, each in subjects.items() if retries.has_failed(key) == failed)
        reader.read(app, some, read_at, reading)

    _forward(ctx, retries, reading)
    records, changed = Records(ctx, stored), False
    for number, keys in enumerate(_rounds(retries, stored)):
        if number:
            ctx.outbox.send()
        for key in keys:
            ctx.check()
            if app.clients.meter.remaining < _TO_FINISH:
                retries.carry_over(key)
            elif key in reading.found and not _is_absence_in_doubt(key, reading, records, retries):
                changed |= _store(ctx, key, reading, records, retries, read_at)
            else:
                _fall_back(ctx, subjects[key], reading, records, retries)

    # The group_tags controller writes a group and then looks for its workloads. This one writes a
    # workload and then looks at the groups. So when both are tagged at once, one sees the other.
    read = [stored[key] for key in reading.found if key in stored]
    if read and (newer := links.catalog(app)).groups != records.catalog.groups:
        for key in links.stale(app, read, newer, records.ledgers, time.time()):
            retries.again(key, 0)
    return retries.result(
        _DEBOUNCE if changed else min(len(subjects) * _DEBOUNCE_A_STRANGER, _DEBOUNCE)
    )


def _rounds(retries: RetrySchedule, stored: Mapping[Key, Record]) -> list[list[Key]]:
    """The order in which to store the records. Each round's groups are told before the next.

    Storing hundreds takes seconds, so those that may have lost a member go first. If they are in
    many groups, some groups get a head start, because ELB's write rate cannot be saved for later.
    """
    leaving: dict[tuple[str, ...], list[Key]] = defaultdict(list)
    others = []
    for key, requests in retries.requests.items():
        if any(request.forward for request in requests):
            leaving[tuple(stored[key].groups if key in stored else ())].append(key)
        else:
            others.append(key)
    # By group, so that a head start does not split one group's removals into two writes.
    by_group = [leaving[groups] for groups in sorted(leaving)]
    first = [*keys for keys in by_group[:_HEAD_START]]
    rest = [*keys for keys in by_group[_HEAD_START:]]
    rounds = [first, rest] if rest else [first]
    return [*rounds, others] if len(others) > _MANY else [*rounds[:-1], rounds[-1] + others]


def _is_absence_in_doubt(
    key: Key, reading: reader.Reading, records: Records, retries: RetrySchedule
) -> bool:
    """One empty reply must not remove a fleet, and something new can be missing from several."""
    last = records.stored.get(key)
    if reading.found[key] or last is None:
        return False
    return not retries.was_absent(key) or time.time() < last.created + LAG


def _store(
    ctx: Context,
    key: Key,
    reading: reader.Reading,
    records: Records,
    retries: RetrySchedule,
    read_at: float,
) -> bool:
    changed = records.update(retries.cause(key), reading.found[key], read_at)
    record = records.stored.get(key)
    for group in sorted({request.reply_to for request in retries.requests[key]} - {""}):
        records.confirm(key, group, read_at)
    # With several members, the news in a read may be about another than the event was.
    if not changed or (record and len(record.workload.members) > 1):
        retries.recheck(key)
    if record:
        _schedule_next_read(ctx, record, retries)
    # An event may name a workload only by its alias, even the event that first tags it.
    if (read := reading.found[key]) and read.is_alias and changed:
        for parent in read.parents:
            ctx.outbox.refresh(replace(retries.cause(key), key=parent))
    return changed


def _schedule_next_read(ctx: Context, record: Record, retries: RetrySchedule) -> None:
    """For what changes with time alone, and so has no event."""
    key, now = record.workload.key, time.time()
    source = ctx.app.sources.of(key)
    if seconds := source.recheck(record.workload, now):
        retries.again(key, seconds, source.recheck_focus)
    timers = (*expiries(record.workload), *(rule.waits_until for rule in record.rules))
    if due := min(filter(None, timers), default=0):
        retries.again(key, max(due - now, 1))


def _fall_back(
    ctx: Context,
    subject: Subject,
    reading: reader.Reading,
    records: Records,
    retries: RetrySchedule,
) -> None:
    """With no answer to go by, the last read stands, less the members known to be ending."""
    key, source = subject.key, ctx.app.sources.of(subject.key)
    if key in reading.unread:
        retries.carry_over(key)
    else:
        retries.retry(key, reading.failed.get(key), known=bool(subject.last))
    if subject.last:
        patch = source.fallback if key in reading.failed else source.apply_events
        if (patched := patch(subject.last, subject.notes, time.time())) != subject.last:
            # An address that a fallback finds is as fresh as any, and a failover must not wait.
            # Otherwise nothing was read, and no group may take the record's members for fresh.
            found = {*member.addresses for member in patched.members}
            read_at = time.time() if found.difference(subject.addresses) else 0
            records.update(retries.cause(key), patched, read_at)


def _forward(ctx: Context, retries: RetrySchedule, reading: reader.Reading) -> None:
    """An event about an instance or task is news for the group or service that it belongs to."""
    requests = [each for some in retries.requests.values() for each in some if each.forward]
    parents: dict[Key, Sequence[Key]] = {key: w.parents for key, w in reading.found.items() if w}
    # A final event cannot wait for the service to say whose member it is about.
    parents |= holders(
        ctx, (r.key for r in requests if r.note and r.note.final and r.key not in reading.found)
    )
    news = [
        replace(request, key=parent, forward=False, sure=True)
        for request in requests
        for parent in parents.get(request.key, ())
        if parent != request.key
    ]
    known = ctx.app.store.known(request.key for request in news)
    for request in news:
        if request.key in known:
            ctx.outbox.refresh(request)
