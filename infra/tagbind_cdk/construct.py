"""One installation of tagbind, for any CDK app."""

from collections.abc import Sequence

from aws_cdk import Aws, Stack
from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from aws_cdk import aws_sns as sns
from constructs import Construct

from tagbind_cdk import asset
from tagbind_cdk.functions import Hosting
from tagbind_cdk.installation import Installation
from tagbind_cdk.settings import InvalidProperty, Settings


class Tagbind(Installation):
    """Keeps the target groups of this account and Region filled by tags.

    :param prefix: Starts the name of every tag and hook, as in `tagbind:select`.
    :param observe: Plan and report only. The roles get no right to change a target group.
    :param sweep_minutes: How often tags are listed and names resolved.
    :param audit_minutes: How often members and targets are read with no sign of a change.
    :param elb_rate_share: The part of the account's ELB call rate that tagbind may use.
    :param accounts: Other accounts whose workloads may join. Each deploys a `TagbindMember`.
    :param alarm_topic: Where alarms go. Default: a topic of its own.
    :param alarm_email: An address to subscribe to the alarm topic.
    :param dashboard: Whether to create the CloudWatch dashboard.
    :param log_retention_days: One of the periods that CloudWatch Logs offers.
    :param permissions_boundary: Attached to each of the three roles.
    :param encryption_key: Encrypts the table, the queues, the logs and tagbind's own topic.
    :param vpc: Runs the reconciler in this VPC, so that it can resolve private names.
    :param vpc_subnets: Subnets with a route to AWS's APIs. Default: the private ones.
    :param security_groups: The reconciler's. Default: a new one, with outbound traffic only.
    :param name_servers: Addresses to ask in place of the default resolver.
    """

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        prefix: str = Settings.prefix,
        observe: bool = Settings.observe,
        sweep_minutes: int = Settings.sweep_minutes,
        audit_minutes: int = Settings.audit_minutes,
        elb_rate_share: float = Settings.elb_rate_share,
        accounts: Sequence[str] = (),
        alarm_topic: sns.ITopic | None = None,
        alarm_email: str | None = None,
        dashboard: bool = Settings.dashboard,
        log_retention_days: int = Settings.log_retention_days,
        permissions_boundary: iam.IManagedPolicy | None = None,
        encryption_key: kms.IKey | None = None,
        vpc: ec2.IVpc | None = None,
        vpc_subnets: ec2.SubnetSelection | None = None,
        security_groups: Sequence[ec2.ISecurityGroup] | None = None,
        name_servers: Sequence[str] = (),
    ) -> None:
        settings = Settings(
            prefix=prefix,
            observe=observe,
            sweep_minutes=sweep_minutes,
            audit_minutes=audit_minutes,
            elb_rate_share=elb_rate_share,
            accounts=accounts,
            alarm_topic=alarm_topic.topic_arn if alarm_topic else None,
            alarm_email=alarm_email,
            dashboard=dashboard,
            log_retention_days=log_retention_days,
            permissions_boundary=permissions_boundary.managed_policy_arn
            if permissions_boundary
            else None,
            encryption_key=encryption_key.key_arn if encryption_key else None,
            vpc_id=vpc.vpc_id if vpc else None,
            name_servers=name_servers,
        )
        settings.check()
        refuse_own_account(accounts, Stack.of(scope).account)
        if vpc is None and (vpc_subnets or security_groups):
            raise InvalidProperty("vpc", vpc, "given with vpc_subnets or security_groups")

        network = {"vpc": vpc, "vpc_subnets": vpc_subnets, "security_groups": security_groups}
        super().__init__(scope, id, settings, Hosting(asset.code(scope), network))
        self.alarm_topic = alarm_topic or self.alarm_topic
        if encryption_key:
            _admit_services(encryption_key)


def refuse_own_account(accounts: Sequence[str], own: str | None) -> None:
    if own in accounts:
        raise InvalidProperty("accounts", own, "other accounts than the installation's own")


def _admit_services(key: kms.IKey) -> None:
    """CDK can do this only for a key of the same app. docs/security.md has it for any other."""
    logs = f"arn:{Aws.PARTITION}:logs:{Aws.REGION}:{Aws.ACCOUNT_ID}:log-group:*"
    key.add_to_resource_policy(
        iam.PolicyStatement(
            principals=[iam.ServicePrincipal(f"logs.{Aws.REGION}.amazonaws.com")],
            actions=[
                "kms:Encrypt",
                "kms:Decrypt",
                "kms:ReEncrypt*",
                "kms:GenerateDataKey*",
                "kms:DescribeKey",
            ],
            resources=["*"],
            conditions={"ArnLike": {"kms:EncryptionContext:aws:logs:arn": logs}},
        )
    )
    key.add_to_resource_policy(
        iam.PolicyStatement(
            principals=[
                iam.ServicePrincipal("events.amazonaws.com"),
                iam.ServicePrincipal("cloudwatch.amazonaws.com"),
            ],
            actions=["kms:Decrypt", "kms:GenerateDataKey*"],
            resources=["*"],
        )
    )
