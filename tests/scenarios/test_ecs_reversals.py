"""A deployment is rolled back, or overtaken by another, while its old tasks drain.

ECS then stops every task that it takes for surplus at once, and takes a draining one for serving.
"""

import pytest

from tests.scenarios.ecs_helpers import WEB, task_targets
from tests.scenarios.rollout_helpers import Release
from tests.scenarios.steps import until

DELAY = 60
ECS_ITSELF, WARM_UP, ALLOWED = 8 + 2, 20, 15
# An ALB goes on sending to a task that ECS has stopped for 5 s, and tagbind hears of it within one.
UNHELD = 6


def draining(fleets, count=4, groups=1, delay=DELAY, **service):
    """A release whose first old tasks have just been deregistered."""
    release = Release(fleets, count, groups, {"delay": delay}, **service)
    release.deploy()
    until(fleets.sandbox, lambda: len(serving_old(release)) < count, 60)
    return release


def serving_old(release):
    return release.old_addresses & release.account.members(release.groups[0])


@pytest.mark.parametrize(("count", "groups"), [(2, 1), (5, 3)])
def test_addresses_drain_in_two_halves_and_no_request_fails(
    sandbox, fleets, tagbind, count, groups
):
    release = draining(fleets, count, groups)
    sandbox.advance(DELAY - 5)
    assert len(serving_old(release)) == count // 2
    assert "old tasks to drain" in tagbind.findings("RollingOut")[0].message
    assert release.finish(within=200) <= ECS_ITSELF + WARM_UP + 2 * DELAY + ALLOWED
    sandbox.advance(20)
    assert (release.failed, tagbind.codes(), fleets.protected_tasks()) == (0, set(), {})


def test_instances_can_rejoin_so_they_drain_together(sandbox, fleets):
    fleets.container_instance()
    group = {"type": "instance", "delay": DELAY}
    release = Release(fleets, count=2, group=group, container={"mode": "bridge"})
    release.deploy()
    assert release.finish(within=200) <= ECS_ITSELF + WARM_UP + DELAY + ALLOWED
    assert release.failed == 0


@pytest.mark.parametrize("least", [100, 50])
@pytest.mark.parametrize("after", [15, DELAY + 15], ids=["first half", "second half"])
@pytest.mark.parametrize("reversal", ["rollback", "second release"])
def test_half_of_the_tasks_serve_through_a_reversal(
    sandbox, account, fleets, reversal, after, least
):
    release = draining(fleets, deploymentConfiguration={"minimumHealthyPercent": least})
    sandbox.advance(after)
    if reversal == "rollback":
        fleets.roll_back("web")
    else:
        release.deploy()
    healthy = []
    for _ in range(80):
        sandbox.advance(3)
        healthy.append(len(release.healthy()))
    assert min(healthy) >= 2 and release.seconds_failing() <= UNHELD
    assert account.targets(release.groups[0]) == task_targets(fleets)
    assert (healthy[-1], fleets.protected_tasks()) == (4, {})


def test_a_lone_task_rejoins_as_soon_as_elb_takes_it_back(sandbox, fleets, tagbind):
    release = draining(fleets, count=1, delay=100)
    fleets.roll_back("web")
    sandbox.advance(30)
    assert tagbind.codes() >= {"NoHealthyTarget", "Draining"}
    until(sandbox, lambda: serving_old(release), 70 + 5)


def test_the_first_half_returns_if_the_successors_fail(sandbox, account, fleets):
    release = draining(fleets)
    for address in account.members(release.groups[0]) - release.old_addresses:
        sandbox.set_health(address, healthy=False)
    until(sandbox, lambda: len(serving_old(release)) == 4, DELAY + 40)
    release.finish(900, "ROLLBACK_SUCCESSFUL")
    assert (fleets.tasks("web"), release.failed) == (release.old, 0)


def test_the_second_half_does_not_wait_for_protection_to_run_out(sandbox, fleets):
    sandbox.facts.deployment_blocks_renewal = True
    release = draining(fleets, count=2, delay=900)
    release.finish(within=800)
    sandbox.advance(10)
    assert release.failed == 0


def test_a_scale_in_adds_no_wave(sandbox, fleets):
    release = draining(fleets, count=6)
    fleets.ecs.update_service(**WEB, desiredCount=2)
    assert release.finish(within=200) <= ECS_ITSELF + WARM_UP + 2 * DELAY + ALLOWED


@pytest.mark.parametrize("cause", ["old tasks blip", "all tasks blip", "approve"])
def test_the_second_half_waits_for_the_first_whatever_else_happens(
    sandbox, account, fleets, tagbind, cause
):
    release = draining(fleets, delay=120)
    [group] = release.groups
    if cause == "approve":
        tagbind.approve(group)
    else:
        release.blip(account.members(group) if "all" in cause else serving_old(release), 30)
    sandbox.advance(15)
    reversed_at = sandbox.now
    fleets.roll_back("web")
    sandbox.advance(150)
    assert release.seconds_failing(reversed_at) <= UNHELD


def test_a_deep_scale_in_in_the_second_half_fails_requests_only_once(sandbox, fleets):
    release = draining(fleets)
    sandbox.advance(DELAY + 15)
    fleets.ecs.update_service(**WEB, desiredCount=1)
    release.finish(within=200)
    sandbox.advance(20)
    assert release.seconds_failing() <= UNHELD + 1


def test_blue_tasks_that_start_in_the_bake_time_are_held_before_any_successor(
    sandbox, fleets, tagbind
):
    release = Release(fleets, 4, group={"delay": 120})
    release.deploy(deploymentConfiguration={"strategy": "BLUE_GREEN", "bakeTimeInMinutes": 2})
    until(sandbox, lambda: len(serving_old(release)) < 4, 120)
    sandbox.advance(15)
    fleets.ecs.update_service(**WEB, desiredCount=6)
    release.finish(within=500)
    sandbox.advance(10)
    assert (release.failed, tagbind.codes()) == (0, set())


def test_a_refused_renewal_that_the_drain_does_not_need_is_no_finding(sandbox, fleets, tagbind):
    sandbox.facts.deployment_blocks_renewal = True
    release = draining(fleets, count=2, delay=300)
    release.finish(within=650)
    sandbox.advance(10)
    assert (release.failed, tagbind.codes()) == (0, set())


def test_draining_tasks_stay_held_if_ecs_has_already_stopped_their_successors(sandbox, fleets):
    release = draining(fleets, delay=120)
    release.deploy()
    sandbox.advance(100)
    assert release.old_running() == set(release.old)


def test_a_retired_task_that_has_yet_to_leave_its_groups_makes_no_room(sandbox, fleets):
    release = Release(fleets, count=1)
    release.deploy()
    sandbox.advance(20)
    sandbox.fail("ecs", "DescribeServices", "ServerException")
    sandbox.advance(20)
    release.deploy()
    sandbox.advance(5)
    assert serving_old(release)
    calls = sandbox.calls_to("ecs", "UpdateTaskProtection")
    assert [call.params["protectionEnabled"] for call in calls] == [True]
