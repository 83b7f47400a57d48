"""Something else changes while a deployment is under way."""

from tagbind_sandbox.aws import AwsError
from tests.scenarios.ecs_helpers import GROUP
from tests.scenarios.rollout_helpers import Release
from tests.scenarios.steps import DRAIN, SELECT, until


def test_a_second_release_before_the_firsts_tasks_run_keeps_the_old_tasks_held(sandbox, fleets):
    release = Release(fleets, count=1)
    release.deploy()
    sandbox.advance(6)
    release.deploy()
    release.finish(within=120)
    sandbox.advance(10)
    assert release.failed == 0


def test_a_service_that_is_untagged_keeps_its_old_tasks_until_they_have_drained(
    sandbox, account, fleets
):
    release = Release(fleets, count=1, group={"Protocol": "TCP"})
    release.break_new_tasks()
    release.deploy()
    sandbox.advance(15)
    account.untag(release.arn, SELECT)
    sandbox.advance(150)
    account.register(release.groups[0], "10.0.60.1")
    until(sandbox, lambda: not release.old_running(), within=400)
    sandbox.advance(120)
    causes = {c for span in sandbox.outages(release.groups[0]) for c in span.faults.values()}
    assert causes <= {"fails its checks"} and not fleets.protected_tasks()


def test_a_deployment_waits_for_the_drain_of_a_service_that_has_just_been_unbound(
    sandbox, account, fleets
):
    release = Release(fleets, count=1, group={"Protocol": "TCP", "delay": 0})
    [group] = release.groups
    account.register(group, "10.0.60.1")
    sandbox.advance(60)
    account.untag(release.arn, SELECT)
    until(sandbox, lambda: account.members(group) == {"10.0.60.1"}, within=200)
    sandbox.advance(70)
    release.deploy()
    release.finish(within=200)
    sandbox.advance(120)
    assert (release.failed, fleets.protected_tasks()) == (0, {})


def test_a_blip_of_the_old_tasks_does_not_let_a_bad_release_through(sandbox, fleets):
    release = Release(fleets)
    release.break_new_tasks()
    release.deploy()
    sandbox.advance(100)
    release.blip(release.old_addresses, 60)
    recovered = sandbox.now
    release.finish(700, "ROLLBACK_SUCCESSFUL")
    assert (release.seconds_failing(recovered), fleets.tasks("web")) == (0, release.old)


def test_a_new_task_that_is_tagged_to_drain_is_not_waited_for(sandbox, account, fleets):
    release = Release(fleets)
    release.deploy()
    sandbox.advance(12)
    account.tag(fleets.tasks("web")[-1], {DRAIN: "true"})
    release.finish(within=200)
    assert (release.failed, len(release.healthy())) == (0, 2)


def test_a_group_that_refuses_old_and_new_tasks_alike_does_not_hold_a_deployment_for_ever(
    sandbox, account, fleets
):
    def refuse(call):
        if call.operation == "RegisterTargets" and "/other/" in call.params["TargetGroupArn"]:
            raise AwsError("InvalidTarget", "It is neither in the VPC nor in a peered one")

    release = Release(fleets, count=1)
    sandbox.before_call.append(refuse)
    account.target_group("other", GROUP, type="ip", port=8080, delay=20)
    sandbox.advance(30)
    release.deploy()
    release.finish(within=450)
    assert release.failed == 0
