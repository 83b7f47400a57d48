"""What sets the functions going: this account's events, the members' events and the schedule."""

from collections.abc import Sequence

from aws_cdk import Aws
from aws_cdk import aws_events as events
from aws_cdk import aws_events_targets as targets
from aws_cdk import aws_sqs as sqs
from constructs import Construct

from tagbind.sources.manifest import event_patterns
from tagbind_cdk.functions import Functions
from tagbind_cdk.settings import Settings
from tagbind_cdk.storage import Storage


def connect(scope: Construct, settings: Settings, storage: Storage, functions: Functions) -> None:
    # Imported by ARN, so that CDK does not add a policy statement for each rule. See `admit`.
    queue, dead_letters = (
        sqs.Queue.from_queue_arn(scope, f"{each.node.id}Target", each.queue_arn)
        for each in (storage.events, storage.dead_letters)
    )
    target = targets.SqsQueue(queue, dead_letter_queue=dead_letters)
    rules = [rule.rule_arn for rule in local_rules(scope, target)]
    if has_members := settings.has("accounts"):
        members = Construct(scope, "Members")
        rules.append(has_members.text(_member_rule(members, settings, target).rule_arn))
        has_members.guard(members)

    schedule = events.Rule(
        scope,
        "Schedule",
        schedule=events.Schedule.expression(settings.derive("sweep_minutes", "Rate", _rate)),
        targets=[targets.LambdaFunction(functions.sweeper, dead_letter_queue=dead_letters)],
    )
    roles = list(functions.role_arns.values())
    storage.admit(rules=rules, schedule=schedule.rule_arn, roles=roles)


def local_rules(scope: Construct, target: events.IRuleTarget) -> Sequence[events.Rule]:
    """Sends `target` each of this account's events that a source declares."""
    rules = [
        events.Rule(scope, name, event_pattern=events.EventPattern(**pattern), targets=[target])
        for name, pattern in event_patterns().items()
    ]
    for rule in rules:
        # Other accounts and Regions may forward their events to the default bus.
        rule.add_event_pattern(account=[Aws.ACCOUNT_ID], region=[Aws.REGION])
    return rules


def _member_rule(scope: Construct, settings: Settings, target: events.IRuleTarget) -> events.Rule:
    """A bus for members, and the rule that takes their events from it.

    A member could forge any message on a queue. On a bus it can forge neither the `account`,
    which EventBridge stamps, nor a `source` that starts with "aws.".
    """
    accounts = list(settings.accounts)
    bus = events.EventBus(scope, "Bus", event_bus_name=settings.member_bus)
    events.CfnEventBusPolicy(
        scope,
        "BusPolicy",
        event_bus_name=bus.event_bus_name,
        statement_id=settings.member_bus,
        statement={
            "Effect": "Allow",
            "Principal": {"AWS": accounts},
            "Action": "events:PutEvents",
            "Resource": bus.event_bus_arn,
        },
    )
    # The members' own rules have already narrowed the events down.
    sources = sorted({*pattern["source"] for pattern in event_patterns().values()})
    return events.Rule(
        scope,
        "Events",
        event_bus=bus,
        event_pattern=events.EventPattern(account=accounts, region=[Aws.REGION], source=sources),
        targets=[target],
    )


def _rate(minutes: int) -> str:
    return "rate(1 minute)" if minutes == 1 else f"rate({minutes} minutes)"
