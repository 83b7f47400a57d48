"""An instance that Auto Scaling wants to end is held until its targets have drained."""

import pytest

from tagbind_sandbox import failure
from tests.scenarios.steps import (
    AT_ONCE,
    MIN_HEALTHY,
    MODE,
    PROMPTLY,
    SELECT,
    WANTS_WEB,
    WARM_UP,
    app,
    healthy,
    named,
    throughout,
    until,
)

HEARTBEAT = 180
SOON_AFTER = 15


@pytest.fixture
def bind(sandbox, account, fleets):
    def bind(size=2, delay=300, tags=None):
        group = account.target_group("web", app("web") | (tags or {}), delay=delay)
        fleets.auto_scaling_group("web", WANTS_WEB, size=size)
        sandbox.advance(WARM_UP)
        return group, *fleets.in_service("web")

    return bind


@pytest.fixture
def waits(fleets):
    return lambda instance: fleets.states("web").get(instance) == "Terminating:Wait"


def replace(fleets, instance):
    """Returns the replacement."""
    fleets.autoscaling.terminate_instance_in_auto_scaling_group(
        InstanceId=instance, ShouldDecrementDesiredCapacity=False
    )
    return list(fleets.states("web"))[-1]


def test_an_instance_terminates_only_after_its_drain(
    sandbox, account, fleets, tagbind, bind, waits
):
    group, leaving, staying = bind()
    fleets.scale("web", 1)
    until(sandbox, lambda: account.members(group) == {staying}, within=1)
    throughout(sandbox, lambda: waits(leaving), 295)
    assert account.health(group)[leaving, 80] == "draining"
    until(sandbox, lambda: (leaving, 80) not in account.health(group), within=6)
    until(sandbox, lambda: not waits(leaving), within=SOON_AFTER)

    [completed] = sandbox.calls_to("autoscaling", "CompleteLifecycleAction")
    assert completed.params["LifecycleActionResult"] == "CONTINUE"
    assert named(tagbind.registrations()).count(leaving) == 1


@pytest.mark.parametrize(("protocol", "least"), [("HTTP", 10), ("TCP", 120)])
def test_an_instance_outlasts_the_requests_that_follow_its_deregistration(
    sandbox, account, fleets, waits, protocol, least
):
    group = account.target_group("web", app("web"), delay=0, Protocol=protocol)
    fleets.auto_scaling_group("web", WANTS_WEB)
    leaving, _ = fleets.in_service("web")
    sandbox.advance(WARM_UP + 30)
    sandbox.set_traffic(group, 10)
    fleets.scale("web", 1)
    sandbox.advance(AT_ONCE)
    assert least <= AT_ONCE + until(sandbox, lambda: not waits(leaving), within=least + 5)
    sandbox.advance(20)
    assert sandbox.traffic(group).failed == 0


@pytest.mark.parametrize("new_owner", ["attached", "observed"])
def test_an_instance_outlasts_an_nlbs_requests_when_its_group_changes_hands(
    sandbox, account, fleets, waits, new_owner
):
    """The hook then has no ledger entry to go by, but the NLB goes on sending."""
    account.target_group("other", app("web"), delay=0)
    group = account.target_group("web", app("web"), delay=0, Protocol="TCP")
    fleets.auto_scaling_group("web", WANTS_WEB)
    leaving, _ = fleets.in_service("web")
    sandbox.advance(WARM_UP + 30)
    sandbox.set_traffic(group, 10)
    fleets.scale("web", 1)
    sandbox.advance(15)
    if new_owner == "attached":
        fleets.autoscaling.attach_load_balancer_target_groups(
            AutoScalingGroupName="web", TargetGroupARNs=[group]
        )
    else:
        account.tag(group, {MODE: "observe"})
    until(sandbox, lambda: not waits(leaving), within=105 + SOON_AFTER)
    sandbox.advance(20)
    assert sandbox.traffic(group).failed == 0


def test_a_scale_in_waits_for_the_drain_of_a_fleet_that_has_just_been_unbound(
    sandbox, account, fleets, bind, waits
):
    group, leaving, _ = bind(delay=600)
    fleets.untag_group("web", SELECT)
    until(sandbox, lambda: not account.members(group), within=400)
    sandbox.advance(240)
    fleets.scale("web", 1)
    throughout(sandbox, lambda: waits(leaving), 340, every=20)
    until(sandbox, lambda: not waits(leaving), within=20 + SOON_AFTER)


def test_the_slowest_of_several_groups_decides(sandbox, account, fleets, bind, waits):
    account.target_group("slow", app("web"), type="ip", delay=120)
    _, leaving, _ = bind(delay=5)
    fleets.scale("web", 1)
    throughout(sandbox, lambda: waits(leaving), 120)
    until(sandbox, lambda: not waits(leaving), within=SOON_AFTER)


def test_the_only_instance_serves_until_its_replacement_is_healthy(
    sandbox, account, fleets, bind, waits
):
    group, old = bind(size=1, delay=30)
    new = replace(fleets, old)
    sandbox.set_health(new, healthy=False)
    throughout(sandbox, lambda: healthy(account, group) == {old} and waits(old), 200, every=2)

    sandbox.set_health(new, healthy=True)
    until(sandbox, lambda: account.members(group) == {new}, within=PROMPTLY)
    throughout(sandbox, lambda: waits(old), 25)
    until(sandbox, lambda: not waits(old), within=5 + SOON_AFTER)


def test_the_only_instance_also_serves_while_a_native_attachment_drains(sandbox, account, fleets):
    """Auto Scaling drains its own groups first, in the state Terminating, and then runs hooks."""
    native = account.target_group("native", delay=120)
    group = account.target_group("web", app("web"), delay=30)
    fleets.auto_scaling_group("web", WANTS_WEB, size=1, TargetGroupARNs=[native])
    sandbox.advance(WARM_UP)
    new = replace(fleets, *fleets.in_service("web"))
    throughout(sandbox, lambda: healthy(account, group), 60, every=1)
    assert account.members(group) == {new}


def test_a_replacement_that_never_serves_is_awaited_for_ten_minutes(
    sandbox, account, fleets, bind, waits
):
    group, old, _ = bind(delay=60)
    sandbox.set_health(replace(fleets, old), healthy=False)
    throughout(sandbox, lambda: old in account.members(group), 595)
    until(sandbox, lambda: old not in account.members(group), within=5 + AT_ONCE)
    throughout(sandbox, lambda: waits(old), 55)
    until(sandbox, lambda: not waits(old), within=5 + SOON_AFTER)


def test_the_last_instance_drains_before_its_hook_can_hold_it_no_longer(
    sandbox, account, fleets, waits
):
    """AWS ends an action after 100 heartbeat time-outs: here, after 3,000 s."""
    group = account.target_group("web", app("web"), delay=200)
    hook = {
        "LifecycleHookName": "tagbind-drain",
        "LifecycleTransition": "autoscaling:EC2_INSTANCE_TERMINATING",
        "HeartbeatTimeout": 30,
        "DefaultResult": "CONTINUE",
    }
    fleets.auto_scaling_group("web", WANTS_WEB, size=1, LifecycleHookSpecificationList=[hook])
    sandbox.advance(WARM_UP)
    [old] = fleets.in_service("web")
    sandbox.set_health(replace(fleets, old), healthy=False)
    throughout(sandbox, lambda: healthy(account, group) == {old}, 2600, every=200)
    until(sandbox, lambda: old not in account.members(group), within=190)
    throughout(sandbox, lambda: waits(old), 195)
    until(sandbox, lambda: not waits(old), within=5 + SOON_AFTER)


def test_a_scale_in_too_large_for_one_pass_keeps_every_instance_held(
    sandbox, account, fleets, bind
):
    """A round of calls takes three quarters of the time-out, as 500 at 250 ms do."""
    bind(size=61, delay=300)
    sandbox.slow("autoscaling", "RecordLifecycleActionHeartbeat", 2.2)
    fleets.scale("web", 1)
    sandbox.advance(290, finish=False)
    assert list(fleets.states("web").values()).count("Terminating:Wait") == 60


def test_min_healthy_keeps_a_leaving_instance_until_it_is_replaced(sandbox, account, fleets, bind):
    group, old, _ = bind(tags={MIN_HEALTHY: "2"})
    replace(fleets, old)
    throughout(sandbox, lambda: len(healthy(account, group)) >= 2, 45, every=1)
    assert old not in account.members(group)


@pytest.mark.parametrize("size", [0, 1])
def test_an_instance_that_is_not_being_replaced_is_not_kept(sandbox, account, fleets, bind, size):
    group, *_ = bind(tags={MIN_HEALTHY: "2"})
    fleets.scale("web", size)
    until(sandbox, lambda: len(account.members(group)) == size, within=AT_ONCE)


def test_approval_lets_a_needed_instance_go(sandbox, account, fleets, tagbind, bind):
    group, old = bind(size=1)
    replace(fleets, old)
    sandbox.advance(5)
    assert tagbind.codes() == {"RemovalHeld"}
    tagbind.approve(group)
    until(sandbox, lambda: old not in account.members(group), within=AT_ONCE)


@pytest.mark.parametrize("phase", [1, 55])
def test_with_every_event_lost_it_still_drains(sandbox, account, fleets, bind, waits, phase):
    group, leaving, staying = bind()
    sandbox.advance(60 - sandbox.now % 60 + phase)
    sandbox.events.drop = True
    fleets.scale("web", 1)
    until(sandbox, lambda: account.members(group) == {staying}, within=60 + AT_ONCE)
    throughout(sandbox, lambda: waits(leaving), 295)
    until(sandbox, lambda: not waits(leaving), within=5 + SOON_AFTER)


@pytest.mark.parametrize("outage", ["paused", "down"])
def test_without_tagbind_an_instance_waits_one_heartbeat_at_most(
    sandbox, account, fleets, tagbind, bind, waits, outage
):
    group, leaving, staying = bind()
    if outage == "paused":
        tagbind.pause()
    else:
        sandbox.fail("autoscaling", "*", "AccessDenied")
    fleets.scale("web", 1)
    until(sandbox, lambda: not waits(leaving), within=HEARTBEAT + 1)

    tagbind.resume()
    sandbox.faults.clear()
    until(sandbox, lambda: account.members(group) == {staying}, within=60 + AT_ONCE)
    until(sandbox, lambda: not tagbind.codes(), within=60)


def test_a_target_that_cannot_be_removed_is_given_up_at_the_deadline(sandbox, fleets, bind, waits):
    _, leaving, _ = bind(delay=60)
    sandbox.fail("elbv2", "DeregisterTargets", "AccessDenied")
    fleets.scale("web", 1)
    took = until(sandbox, lambda: not waits(leaving), within=60 + 360)
    assert took > HEARTBEAT + 60


def test_an_unreadable_elb_does_not_stop_the_heartbeats(sandbox, fleets, bind, waits):
    _, leaving, _ = bind()
    fleets.scale("web", 1)
    sandbox.advance(5)
    sandbox.fail("elbv2", "*", "AccessDenied")
    throughout(sandbox, lambda: waits(leaving), 295)
    until(sandbox, lambda: not waits(leaving), within=360)


def test_one_failed_read_of_a_long_delay_does_not_cut_the_drain_short(sandbox, fleets, bind, waits):
    _, leaving, _ = bind(delay=900)
    sandbox.fail("elbv2", "DescribeTargetGroupAttributes", "Throttling", count=3)
    fleets.scale("web", 1)
    throughout(sandbox, lambda: waits(leaving), 870, every=30)


def test_an_event_that_outruns_the_read_is_not_left_to_the_sweep(sandbox, account, fleets, bind):
    group, _, staying = bind()
    sandbox.advance(60 - sandbox.now % 60 + 10)
    members, caught_up = fleets.describe_group("web")["Instances"], sandbox.now + 1

    def lag(call):
        if call.operation == "DescribeAutoScalingGroups" and sandbox.now < caught_up:
            call.reply["AutoScalingGroups"][0]["Instances"] = members

    sandbox.after_call.append(lag)
    fleets.scale("web", 1)
    until(sandbox, lambda: account.members(group) == {staying}, within=15)


def test_an_action_that_is_over_already_counts_as_done(sandbox, fleets, tagbind, bind, waits):
    _, leaving, _ = bind(delay=100)
    hook = {"AutoScalingGroupName": "web", "LifecycleHookName": "backup"}
    fleets.autoscaling.put_lifecycle_hook(
        **hook, LifecycleTransition="autoscaling:EC2_INSTANCE_TERMINATING"
    )
    fleets.scale("web", 1)
    sandbox.advance(10)
    fleets.autoscaling.complete_lifecycle_action(
        **hook | {"LifecycleHookName": "tagbind-drain"},
        InstanceId=leaving,
        LifecycleActionResult="CONTINUE",
    )
    throughout(sandbox, lambda: waits(leaving) and not tagbind.codes(), 400, every=20)
    calls = [call for call in sandbox.calls_to("autoscaling") if "InstanceId" in call.params]
    assert [call.params["LifecycleHookName"] for call in calls] == ["tagbind-drain"]


def test_failing_calls_for_one_instance_do_not_starve_another(sandbox, fleets, bind, waits):
    _, *members = bind(size=3, delay=60)
    stuck, other, _ = sorted(members)

    def contend(call):
        if call.params.get("InstanceId") == stuck:
            raise failure("ResourceContention")

    sandbox.before_call.append(contend)
    replace(fleets, stuck)
    replace(fleets, other)
    until(sandbox, lambda: not waits(other), within=WARM_UP + PROMPTLY + 60 + SOON_AFTER)


def test_a_needed_instance_stays_on_the_port_that_it_is_moving_from(sandbox, account, fleets, bind):
    group, old = bind(size=1)
    sandbox.set_health(old, 81, healthy=False)
    fleets.tag_group("web", {"tagbind:select": "app=web port:81"})
    sandbox.advance(100)
    new = replace(fleets, old)
    throughout(sandbox, lambda: "healthy" in account.health(group).values(), 70, every=1)
    assert account.targets(group) == {(new, 81)}


def test_an_instance_outlasts_the_requests_for_an_address_that_it_inherited(
    sandbox, account, fleets, waits
):
    group = account.target_group("web", app("web"), type="ip", delay=0)
    fleets.auto_scaling_group("web", WANTS_WEB, size=1, MinSize=0)
    sandbox.advance(WARM_UP + 30)
    [dead] = fleets.in_service("web")
    sandbox.fail("elbv2", "*", "ServiceUnavailable")
    account.terminate(dead)
    sandbox.advance(60)
    [heir] = fleets.in_service("web")
    assert account.members(group) == {account.address(heir)}
    fleets.scale("web", 0)
    sandbox.advance(5)
    sandbox.faults.clear()
    until(sandbox, lambda: not account.members(group), within=150)
    throughout(sandbox, lambda: waits(heir), 8, every=1)
