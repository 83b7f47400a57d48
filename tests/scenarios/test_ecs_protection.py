"""Task protection has no owner, so tagbind touches only its own, and never leaves any behind."""

import pytest

from tagbind.controllers.names import ROLLOUT
from tagbind.core.rollouts.state import Rollout
from tests.scenarios.ecs_helpers import select
from tests.scenarios.rollout_helpers import Release
from tests.scenarios.steps import MODE, SELECT, until

LONGEST_DELAY = 13 * 60


def protect(fleets, task, minutes):
    fleets.ecs.update_task_protection(
        cluster="main", tasks=[task], protectionEnabled=True, expiresInMinutes=minutes
    )
    return fleets.protected_tasks()[task]


def updates(sandbox):
    return sandbox.calls_to("ecs", "UpdateTaskProtection")


@pytest.mark.parametrize("when", ["before the deployment", "while tagbind holds it"])
def test_protection_that_somebody_else_set_is_left_alone(sandbox, fleets, when):
    release = Release(fleets)
    theirs = release.old[0]
    expiry = protect(fleets, theirs, 60)
    if when == "while tagbind holds it":
        fleets.ecs.update_task_protection(cluster="main", tasks=[theirs], protectionEnabled=False)
    release.deploy()
    sandbox.advance(5)
    if when == "while tagbind holds it":
        expiry = protect(fleets, theirs, 60)
    sandbox.advance(120)
    assert (fleets.protected_tasks(), release.old_running()) == ({theirs: expiry}, {theirs})
    assert release.failed == 0


def test_the_first_new_task_stands_in_for_a_lost_deployment_event(sandbox, fleets):
    release = Release(fleets)
    sandbox.events.filter = lambda event: [] if "Deployment" in event["detail-type"] else [0]
    release.deploy()
    release.finish(within=80)
    assert release.failed == 0


def test_with_every_event_lost_the_sweep_holds_a_slow_deployment(sandbox, fleets):
    release = Release(
        fleets, container={"healthCheck": {"command": ["CMD", "true"], "startPeriod": 300}}
    )
    sandbox.advance(300)
    sandbox.events.drop = True
    release.deploy()
    release.finish(within=450)
    assert (release.failed, fleets.protected_tasks()) == (0, {})


def test_a_late_copy_of_a_deployments_event_holds_nothing(sandbox, fleets):
    release = Release(fleets, count=1)
    first = next(e for e in sandbox.events.emitted if "Deployment" in e["detail-type"])
    release.deploy()
    release.finish(within=80)
    sandbox.calls.clear()
    sandbox.events.put(first)
    sandbox.advance(10)
    assert updates(sandbox) == []


def test_an_event_that_ecs_does_not_bear_out_holds_nothing_for_long(sandbox, fleets, tagbind):
    release = Release(fleets, count=1)
    detail = {"eventName": "SERVICE_DEPLOYMENT_IN_PROGRESS", "deploymentId": "ecs-svc/1"}
    sandbox.world.emit("aws.ecs", "ECS Deployment State Change", [release.arn], detail)
    sandbox.advance(2)
    assert list(fleets.protected_tasks()) == release.old
    sandbox.advance(40)
    assert (fleets.protected_tasks(), release.failed) == ({}, 0)
    assert tagbind.stock().states(ROLLOUT, Rollout) == {}


@pytest.mark.parametrize("ecs_refuses_a_repeat", [False, True])
def test_a_lost_reply_leaves_the_protection_known_as_tagbinds(
    sandbox, fleets, ecs_refuses_a_repeat
):
    sandbox.facts.deployment_blocks_renewal = ecs_refuses_a_repeat
    release = Release(fleets)
    sandbox.hang("ecs", "UpdateTaskProtection", count=3, after_effect=True)
    release.deploy()
    release.finish(within=150)
    assert (release.failed, fleets.protected_tasks()) == (0, {})


def test_a_refused_retry_does_not_disown_the_protection_that_the_first_attempt_set(
    sandbox, fleets, tagbind
):
    sandbox.facts.deployment_blocks_renewal = True
    release = Release(fleets)
    sandbox.fail("ecs", "UpdateTaskProtection", "ServiceUnavailable", count=1, after_effect=True)
    release.deploy()
    release.finish(within=150)
    assert (release.failed, fleets.protected_tasks(), tagbind.codes()) == (0, {}, set())


@pytest.mark.parametrize("operation", ["UpdateTaskProtection", "StopServiceDeployment"])
def test_a_crash_just_after_a_call_to_ecs_loses_neither_ownership_nor_the_reason(
    sandbox, fleets, tagbind, operation
):
    def crash(call):
        if call.operation == operation:
            sandbox.after_call.remove(crash)
            call.invocation.kill()

    release = Release(fleets, count=1)
    sandbox.after_call.append(crash)
    release.break_new_tasks()
    release.deploy()
    release.finish(750, "ROLLBACK_SUCCESSFUL")
    until(sandbox, lambda: not fleets.protected_tasks(), 100)
    sandbox.advance(5)
    [crashed] = (run for run in sandbox.invocations if run.error)
    sandbox.invocations.remove(crashed)
    assert (release.failed, len(release.rollbacks), tagbind.codes()) == (0, 1, {"RolloutFailed"})


@pytest.mark.parametrize("refusal", ["DEPLOYMENT_BLOCKED", "AccessDeniedException"])
def test_if_protection_is_refused_the_deployment_goes_on_and_a_finding_says_why(
    sandbox, fleets, tagbind, refusal
):
    release = Release(fleets)
    if refusal == "DEPLOYMENT_BLOCKED":
        sandbox.facts.deployment_blocks_protection = True
    else:
        sandbox.fail("ecs", "UpdateTaskProtection", refusal)
    release.deploy()
    release.finish(within=12)
    sandbox.advance(60)
    [finding] = tagbind.findings()
    assert finding.code == "NotHeld" and refusal in finding.message


@pytest.mark.parametrize("blocked", [False, True], ids=["renewed", "renewal refused"])
def test_a_drain_that_outlasts_the_first_protection(sandbox, fleets, tagbind, blocked):
    sandbox.facts.deployment_blocks_renewal = blocked
    release = Release(fleets, count=1, group={"delay": 900})
    release.deploy()
    took = release.finish(within=1000)
    assert (took > 900, release.failed) == (not blocked, 0)
    assert ["DEPLOYMENT_BLOCKED" in each.message for each in tagbind.findings("NotHeld")] == [
        True
    ] * blocked


def test_a_paused_tagbind_delays_a_deployment_by_thirteen_minutes_at_most(sandbox, fleets, tagbind):
    release = Release(fleets, count=1)
    release.deploy()
    sandbox.advance(2)
    tagbind.pause()
    sandbox.calls.clear()
    assert LONGEST_DELAY < release.finish(within=800) < LONGEST_DELAY + 10
    assert updates(sandbox) == []


@pytest.mark.parametrize("switch", ["hook:off", "observe", "pause"])
def test_nothing_is_held_when_holding_is_off(sandbox, account, fleets, tagbind, switch):
    release = Release(fleets, tags="hook:off" if switch == "hook:off" else "")
    if switch == "observe":
        account.tag(release.groups[0], {MODE: "observe"})
    elif switch == "pause":
        tagbind.pause()
    sandbox.advance(2)
    release.deploy()
    release.finish(within=12)
    assert updates(sandbox) == [] and not tagbind.findings("NotHeld")


@pytest.mark.parametrize("change", ["hook:off", "untag", "delete the group"])
def test_held_tasks_are_released_when_holding_ends(sandbox, account, fleets, tagbind, change):
    release = Release(fleets)
    sandbox.set_traffic(release.groups[0], 0)
    release.break_new_tasks()
    release.deploy()
    sandbox.advance(30)
    if change == "hook:off":
        account.tag(release.arn, select("hook:off"))
    elif change == "untag":
        account.untag(release.arn, SELECT)
    else:
        account.delete_group(release.groups[0])
    until(sandbox, lambda: not fleets.protected_tasks(), 500)
    assert release.rollbacks == []
