"""`cdk deploy` over version 0.1.0, whose own code writes the table and the messages here."""

import itertools
import json
import zlib
from pathlib import Path

import pytest

from tagbind.resync.snapshot import Snapshot
from tagbind_sandbox import Account
from tagbind_sandbox.services.dynamodb import DynamoDb
from tests.scenarios.installation import Installation
from tests.scenarios.steps import (
    AUDIT,
    DRAIN,
    MIN_HEALTHY,
    SELECT,
    WANTS_WEB,
    app,
    throughout,
    until,
    warn_of_spot_interruption,
)
from tests.simulation.calls import is_write
from tests.upgrade.release import FUNCTIONS, Versions


def formats(sandbox, *partitions):
    [table] = sandbox.world.service(DynamoDb).tables.values()
    wanted = {f"tagbind/{name}" for name in partitions}
    return {item["format"]["N"] for (pk, _), item in table.items.items() if pk in wanted}


def owned(tagbind, group):
    return {entry.target.id for entry in tagbind.stock().ledgers[group].entries if entry.wanted}


def test_everything_opens_and_nothing_is_written(sandbox, account, fleets, versions, tagbind):
    web = account.target_group("web", app("web"), delay=200)
    held = account.target_group("held", app("held") | {MIN_HEALTHY: "1"})
    tasks = account.target_group("tasks", app("tasks"), type="ip")
    thumbs = account.target_group("thumbs", app("thumbs"), type="lambda")
    foreign = account.instance()
    account.register(web, foreign)
    warned, drained, _ = account.instances(3, WANTS_WEB)
    untagged = account.instance({SELECT: "app=held"})
    fleets.auto_scaling_group("a|b", WANTS_WEB, size=3)
    fleets.service("api", {SELECT: "app=tasks"})
    function = account.function("resize", {SELECT: "app=thumbs"})
    sandbox.advance(90)
    terminating = fleets.in_service("a|b")[0]
    fleets.scale("a|b", 2)
    account.untag(untagged, SELECT)
    account.tag(drained, {DRAIN: "true"})
    warn_of_spot_interruption(sandbox, warned)
    sandbox.advance(45)
    groups = (web, held, tasks, thumbs)
    before = {group: account.members(group) for group in groups}
    assert formats(sandbox, "groups", "workloads", "jobs") == {"1"}

    sandbox.calls.clear()
    versions.new()
    # The hook would time out after 180 s, were it not renewed.
    throughout(sandbox, lambda: fleets.states("a|b")[terminating] == "Terminating:Wait", 150)
    sandbox.advance(AUDIT)

    assert tagbind.writes() == sandbox.calls_to("lambda", "AddPermission", "RemovePermission") == []
    assert sandbox.calls_to("autoscaling", "PutLifecycleHook", "DeleteLifecycleHook") == []
    assert len(sandbox.calls_to("autoscaling", "CompleteLifecycleAction")) == 1
    assert {group: owned(tagbind, group) for group in groups} == before | {
        web: before[web] - {foreign}
    }
    assert tagbind.stock().ledgers[thumbs].grants == (function,)
    assert [finding.resource for finding in tagbind.findings("RemovalHeld")] == [untagged]
    lines = tagbind.app.history.of(warned, sandbox.now)
    assert [change.action for _, change in lines] == ["registered", "deregistered"]
    assert tagbind.dead_letters() == []
    tagbind.assert_nothing_crashed()

    sandbox.advance(600)
    assert formats(sandbox, "groups", "workloads", "jobs") == set()


def test_a_paused_installation_stays_paused(sandbox, account, versions, tagbind):
    group = account.target_group("web", app("web"))
    instance, _ = account.instances(2, WANTS_WEB)
    sandbox.advance(30)
    pause = {"pk": "tagbind/control", "sk": "pause"}
    item = {k: {"S": v} for k, v in pause.items()} | {
        "format": {"N": "1"},
        "at": {"N": str(sandbox.now)},
    }
    sandbox.client("dynamodb").put_item(TableName=tagbind.variables["TAGBIND_TABLE"], Item=item)
    versions.new()
    account.stop(instance)
    throughout(sandbox, lambda: instance in account.members(group), 130)

    tagbind.resume()
    until(sandbox, lambda: instance not in account.members(group), within=65)


@pytest.mark.parametrize("order", list(itertools.permutations(FUNCTIONS)), ids="-".join)
def test_no_warning_is_lost_whichever_function_is_updated_first(
    sandbox, account, versions, tagbind, order
):
    group = account.target_group("web", app("web"), delay=0)
    *warned, staying = account.instances(4, WANTS_WEB)
    sandbox.advance(40)
    for name, instance in zip(order, warned, strict=True):
        versions.new(name)
        warn_of_spot_interruption(sandbox, instance)
        sandbox.advance(10, finish=False)
    # The old reconciler fails a new message, which SQS brings back after 45 s.
    until(sandbox, lambda: account.members(group) == {staying}, within=45)
    sandbox.advance(120)
    assert (account.members(group), tagbind.dead_letters()) == ({staying}, [])


def test_a_format_1_message_in_the_queue_is_acted_on_at_once(sandbox, account, versions):
    group = account.target_group("web", app("web"))
    warned, staying = account.instances(2, WANTS_WEB)
    sandbox.advance(40)
    sandbox.calls.clear()
    warn_of_spot_interruption(sandbox, warned)
    while not sandbox.calls_to("sqs", "SendMessageBatch"):
        sandbox.advance(0.01, finish=False)
    versions.new()
    until(sandbox, lambda: account.members(group) == {staying}, within=5)


@pytest.mark.usefixtures("versions")
def test_a_crash_at_any_write_of_the_upgrade_loses_nothing(sandbox):
    """A crash just before a write leaves what one just after the write before it does."""
    for victim in itertools.count():
        sandbox.reset()
        if not upgrade_crashes(sandbox, victim):
            break
    assert victim > 12


def upgrade_crashes(sandbox, victim):
    """Plays an upgrade with a Spot warning in an old inbox. Says if it had that many writes."""
    account, versions, writes = Account(sandbox), Versions(sandbox), itertools.count()
    versions.old()
    group = account.target_group("web", app("web"), in_use=False)
    warned, staying = account.instances(2, WANTS_WEB)
    sandbox.advance(15)
    sandbox.calls.clear()

    def crash(call):
        upgrading = '"turn"' in str(call.invocation.event) or '"upgrade"' in str(
            call.invocation.event
        )
        if upgrading and is_write(call) and next(writes) == victim:
            call.invocation.kill()

    versions.new("reconciler", "sweeper")
    sandbox.after_call.append(crash)
    warn_of_spot_interruption(sandbox, warned)
    until(sandbox, lambda: account.members(group) == {staying}, within=130)
    tagbind = Installation(sandbox)
    sandbox.advance(1)
    assert {call.operation for call in tagbind.writes()} == {"DeregisterTargets"}
    assert owned(tagbind, group) == {staying}
    return next(writes) > victim


def test_rolling_back_changes_nothing_and_alarms_until_the_next_upgrade(
    sandbox, account, versions, tagbind
):
    group = account.target_group("web", app("web"))
    warned, staying = account.instances(2, WANTS_WEB)
    sandbox.advance(70)
    versions.new()
    sandbox.advance(70)

    versions.old()
    sandbox.calls.clear()
    joining = account.instance(WANTS_WEB)
    sandbox.advance(700)
    warn_of_spot_interruption(sandbox, warned)
    sandbox.advance(20)
    assert tagbind.writes() == []
    alarms = sandbox.client("cloudwatch").describe_alarms(StateValue="ALARM")["MetricAlarms"]
    assert "tagbind-NoSweep" in {alarm["AlarmName"] for alarm in alarms}

    versions.new()
    until(sandbox, lambda: account.members(group) == {staying, joining}, within=65)
    assert owned(tagbind, group) == {staying, joining}


def sample():
    """`format-1.json` has an item of every kind, and is never regenerated."""
    for item in json.loads(Path(__file__).with_name("format-1.json").read_text())["items"]:
        if "body" in item:
            item = item | {"body": {"B": zlib.compress(json.dumps(item["body"]["zlib"]).encode())}}
        yield item


def put(sandbox, tagbind, items):
    for item in items:
        sandbox.client("dynamodb").put_item(TableName=tagbind.variables["TAGBIND_TABLE"], Item=item)


def once_copied(sandbox, tagbind):
    snapshots = []

    def look_once_copied(call):
        if not snapshots and "#ready" in call.params.get("UpdateExpression", ""):
            snapshots.append(Snapshot.take(tagbind.app))

    sandbox.after_call.append(look_once_copied)
    until(sandbox, lambda: snapshots, within=900)
    return snapshots[0]


def test_what_an_old_pass_stores_just_before_it_ends_is_copied(sandbox, tagbind):
    records = [item for item in sample() if item["pk"]["S"] == "tagbind/workloads"]
    put(sandbox, tagbind, (item for item in sample() if item not in records))

    def the_pass_ends(call):
        if call.operation == "Query" and "'tagbind/jobs'" in str(call.params):
            sandbox.before_call.clear()
            put(sandbox, tagbind, records)

    sandbox.before_call.append(the_pass_ends)
    assert len(once_copied(sandbox, tagbind).records) == len(records) > 0


def test_a_damaged_item_does_not_stop_the_upgrade(sandbox, tagbind):
    group = next(item for item in sample() if item["pk"]["S"] == "tagbind/groups")
    put(sandbox, tagbind, [*sample(), group | {"sk": {"S": "damaged"}, "body": {"B": b"?"}}])
    assert len(once_copied(sandbox, tagbind).ledgers) == 3


def test_the_sample_of_format_1_opens_whole(sandbox, tagbind):
    put(sandbox, tagbind, sample())
    snapshot = once_copied(sandbox, tagbind)
    entries = {
        snapshot.groups[arn].name: len(each.entries) for arn, each in snapshot.ledgers.items()
    }
    assert entries == {"api": 3, "fn": 1, "web": 5}
    assert {"NotReady", "Rejected", "RemovalHeld", "TagInvalid"} <= {
        f.code for f in snapshot.findings()
    }
    assert snapshot.control.paused
    assert not snapshot.skipped
    [(group, change)] = tagbind.app.history.of("resize", sandbox.now)
    assert (group, change.action) == ("fn", "registered")
    sandbox.advance(5)
    assert not [line for line in sandbox.logs if "format 1 item" in line.get("finding", "")]
    tagbind.assert_nothing_crashed()
