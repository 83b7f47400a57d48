"""A deployment waits for tagbind's groups, and one that fails their checks is rolled back."""

import pytest

from tagbind_sandbox.aws import AwsError
from tests.scenarios.ecs_helpers import WEB, task_targets
from tests.scenarios.rollout_helpers import TEN_MINUTES, Release
from tests.scenarios.steps import throughout, until

NLB = {"Protocol": "TCP", "delay": 0}
# From the deployment's start to running tasks, and from the stop signal to their exit.
ECS_ITSELF = 8 + 2
ALLOWED = 15


@pytest.mark.parametrize(
    ("count", "groups", "group", "warm_up", "drain"),
    [
        (1, 1, {}, 20, 20),
        (3, 12, {}, 20, 20),
        (3, 1, NLB, 270, 120),
        (2, 1, {"slow_start": 60}, 80, 20),
    ],
    ids=["one task", "twelve groups", "slow NLB", "slow start"],
)
def test_a_good_release_fails_no_request_and_waits_only_for_the_warm_up_and_the_drain(
    sandbox, account, fleets, tagbind, count, groups, group, warm_up, drain
):
    sandbox.facts.slow_nlb = True
    release = Release(fleets, count, groups, group)
    release.deploy()
    took = release.finish(within=500) - ECS_ITSELF
    assert warm_up + drain <= took <= warm_up + drain + ALLOWED
    sandbox.advance(20)
    assert list(map(account.targets, release.groups)) == [
        task_targets(fleets, p) for p in release.ports
    ]
    assert (release.failed, tagbind.codes(), fleets.protected_tasks()) == (0, set(), {})
    assert not sandbox.alarms.fired


def test_a_bad_release_is_rolled_back_after_ten_minutes_and_fails_no_request(
    sandbox, account, fleets, tagbind
):
    sandbox.facts.slow_nlb = True
    sandbox.facts.deployment_blocks_renewal = True
    release = Release(fleets, group=NLB)
    release.break_new_tasks()
    release.deploy()
    assert 0 < release.finish(700, "ROLLBACK_SUCCESSFUL") - TEN_MINUTES - ECS_ITSELF < ALLOWED
    sandbox.advance(400)
    assert (fleets.tasks("web"), account.members(release.groups[0])) == (
        release.old,
        release.old_addresses,
    )
    assert (release.failed, fleets.protected_tasks(), len(release.rollbacks)) == (0, {}, 1)
    [finding] = tagbind.findings()
    assert finding.code == "RolloutFailed" and "did not turn healthy in web-0" in finding.message
    assert sandbox.alarms.firing == {"RolloutFailed"}
    actions = [change.action for _, change in tagbind.app.history.of("main/web", sandbox.now)]
    assert [each for each in actions if "registered" not in each] == [
        "held",
        "rolled back",
        "released",
    ]


@pytest.mark.parametrize("revives", [True, False], ids=["old tasks kept", "old tasks replaced"])
def test_a_release_that_fails_in_one_group_drains_from_the_others_before_the_rollback(
    sandbox, account, fleets, revives
):
    sandbox.facts.rollback_revives_deployment = revives
    release = Release(fleets, groups=2)
    mend = release.break_new_tasks(release.ports[1])
    release.deploy()
    throughout(
        sandbox,
        lambda: all(release.old_addresses <= account.members(each) for each in release.groups),
        TEN_MINUTES,
        every=30,
    )
    mend()
    release.finish(190, "ROLLBACK_SUCCESSFUL")
    sandbox.advance(10)
    assert (release.failed, fleets.protected_tasks(), len(release.rollbacks)) == (0, {}, 1)


def test_the_services_grace_period_puts_the_deadline_off(sandbox, fleets):
    release = Release(fleets, count=1, healthCheckGracePeriodSeconds=900)
    release.break_new_tasks()
    release.deploy()
    assert 900 < release.finish(1000, "ROLLBACK_SUCCESSFUL") < 900 + ECS_ITSELF + ALLOWED
    assert release.failed == 0


@pytest.mark.parametrize(("least", "most", "fewest"), [(100, 125, 4), (50, 100, 2), (75, 150, 3)])
def test_a_service_short_of_room_goes_in_waves_and_keeps_its_minimum_healthy(
    sandbox, fleets, least, most, fewest
):
    limits = {"minimumHealthyPercent": least, "maximumPercent": most}
    release = Release(fleets, count=4, deploymentConfiguration=limits)
    release.deploy()
    # ECS makes room for the first wave at once, before any event can arrive.
    sandbox.advance(6)
    first_wave, counts = release.failed, []
    until(
        sandbox,
        lambda: counts.append(len(release.healthy())) or release.status == "SUCCESSFUL",
        300,
    )
    assert (min(counts), release.failed - first_wave) == (fewest, 0)


def test_a_service_whose_hosts_are_full_is_not_deadlocked(sandbox, fleets, tagbind):
    for _ in range(2):
        fleets.container_instance()
    limits = {"minimumHealthyPercent": 50}
    release = Release(fleets, count=2, container={"mode": "host"}, deploymentConfiguration=limits)
    release.deploy()
    release.finish(within=190)
    [finding] = tagbind.findings("NotHeld")
    assert "to make room" in finding.message and not release.old_running()


def test_a_group_at_its_quota_is_not_deadlocked(sandbox, account, fleets):
    def take_only_two(call):
        if call.operation == "RegisterTargets":
            ids = {target["Id"] for target in call.params["Targets"]}
            if len(ids | account.members(release.groups[0])) > 2:
                raise AwsError("TooManyTargets", "The target group can hold at most 2")

    release = Release(fleets, count=2)
    sandbox.before_call.append(take_only_two)
    release.deploy()
    counts = []
    until(sandbox, lambda: counts.append(len(release.healthy())) or not release.old_running(), 300)
    assert (min(counts), release.failed) == (1, 0)


def test_old_tasks_stay_until_the_new_ones_pass_their_container_check_too(sandbox, account, fleets):
    check = {"healthCheck": {"command": ["CMD", "true"], "startPeriod": 90}}
    release = Release(fleets, container=check)
    sandbox.advance(90)
    release.deploy()
    throughout(sandbox, lambda: release.old_addresses <= account.members(release.groups[0]), 95)
    assert release.finish(within=60) < ECS_ITSELF + 90 + 20 + ALLOWED
    assert release.failed == 0


@pytest.mark.parametrize(("works", "within"), [(True, 60), (False, 300 + 60)])
def test_a_fix_for_an_outage_replaces_the_failing_tasks_and_is_not_rolled_back(
    sandbox, fleets, works, within
):
    release = Release(fleets)
    for address in release.old_addresses:
        sandbox.set_health(address, healthy=False)
    if not works:
        release.break_new_tasks()
    sandbox.advance(30)
    release.deploy()
    release.finish(within=within)
    assert release.rollbacks == []


def test_retired_tasks_return_if_their_successors_fail_while_they_drain(sandbox, account, fleets):
    release = Release(fleets, count=1, group={"delay": 60})
    [group] = release.groups
    release.deploy()
    until(sandbox, lambda: not release.old_addresses & account.members(group), 60)
    for address in account.members(group):
        sandbox.set_health(address, healthy=False)
    release.finish(900, "ROLLBACK_SUCCESSFUL")
    assert {address for address, _ in release.healthy()} == release.old_addresses


def test_a_second_release_takes_over_from_a_bad_one(sandbox, fleets, tagbind):
    release = Release(fleets)
    mend = release.break_new_tasks()
    release.deploy()
    sandbox.advance(500)
    mend()
    release.deploy()
    release.finish(within=120)
    assert (release.failed, release.rollbacks, fleets.protected_tasks()) == (0, [], {})


def test_a_scale_in_during_a_deployment_is_drained_too(sandbox, fleets):
    release = Release(fleets, count=4)
    release.break_new_tasks()
    release.deploy()
    sandbox.advance(60)
    fleets.ecs.update_service(**WEB, desiredCount=2)
    until(sandbox, lambda: len(release.old_running()) == 2, 60)
    assert (release.failed, len(release.healthy())) == (0, 2)


def test_a_rollback_that_starts_a_deployment_of_its_own_still_alarms(sandbox, fleets, tagbind):
    sandbox.facts.rollback_revives_deployment = False
    release = Release(fleets, count=1)
    mend = release.break_new_tasks()
    release.deploy()
    until(sandbox, lambda: release.rollbacks, 700)
    mend()
    sandbox.advance(400)
    assert (tagbind.codes(), sandbox.alarms.firing) == ({"RolloutFailed"}, {"RolloutFailed"})


def test_a_rollback_is_never_rolled_back(sandbox, fleets, tagbind):
    sandbox.facts.rollback_revives_deployment = False
    release = Release(fleets, count=1)
    release.break_new_tasks()
    release.deploy()
    sandbox.advance(1500)
    assert (release.status, len(release.rollbacks), release.failed) == (
        "ROLLBACK_IN_PROGRESS",
        1,
        0,
    )
    assert any("a rollback itself" in each.message for each in tagbind.findings("RolloutFailed"))


@pytest.mark.parametrize(
    ("service", "operation"),
    [
        ("elbv2", "DescribeTargetHealth"),
        ("ecs", "DescribeTasks"),
        ("ecs", "DescribeServiceDeployments"),
    ],
)
def test_a_failed_read_rolls_nothing_back_and_lets_nothing_go(
    sandbox, fleets, tagbind, service, operation
):
    release = Release(fleets, count=1)
    release.break_new_tasks()
    release.deploy()
    sandbox.advance(TEN_MINUTES - 20)
    sandbox.fail(service, operation, "AccessDeniedException")
    sandbox.advance(300)
    assert (release.rollbacks, release.failed) == ([], 0)
    assert "ReadFailed" in tagbind.codes()


def test_a_rollback_that_is_refused_is_reported_and_the_old_tasks_serve_on(
    sandbox, fleets, tagbind
):
    sandbox.fail("ecs", "StopServiceDeployment", "AccessDeniedException")
    release = Release(fleets, count=1)
    release.break_new_tasks()
    release.deploy()
    sandbox.advance(900)
    [finding] = tagbind.findings("RolloutFailed")
    assert "AccessDenied" in finding.message and release.failed == 0


def test_progress_says_what_it_waits_for_and_approve_lets_it_go_on(sandbox, fleets, tagbind):
    release = Release(fleets)
    release.break_new_tasks()
    release.deploy()
    sandbox.advance(120)
    [finding] = tagbind.findings("RollingOut")
    assert "ready: 0 of 3. Held: 3 serving" in finding.message
    assert "turn healthy in web-0" in finding.message and "rolled back at" in finding.message
    assert sandbox.metric("Rollouts")[-1] == 1
    tagbind.approve(release.groups[0])
    release.finish(within=60)
    assert release.rollbacks == []
