"""The constructs as plain CloudFormation: parameters for properties, and no `cdk bootstrap`.

The logical ids are those of `TagbindStack`, so a stack can move between the two and keep its table.
"""

from aws_cdk import (
    Acknowledgment,
    BootstraplessSynthesizer,
    CfnCondition,
    CfnOutput,
    CfnParameter,
    CfnRule,
    Fn,
    Names,
    Stack,
    Validations,
)
from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from tagbind_cdk.functions import Hosting
from tagbind_cdk.installation import Installation
from tagbind_cdk.member import Membership
from tagbind_cdk.parameters import CHOICES, DESCRIPTIONS, Parameters
from tagbind_cdk.stack import DESCRIPTION
from tagbind_cdk.switch import Switch


class _Template(Stack):
    def __init__(self, scope: Construct, id: str, description: str) -> None:
        super().__init__(scope, id, description=description, synthesizer=BootstraplessSynthesizer())
        # CDK checks the parameters' empty defaults against branches that they never reach.
        for rule in ("E1150", "F3031", "F3033"):
            Validations.of(self).acknowledge(
                Acknowledgment(id=f"CloudFormation-Validate::{rule}", reason="Behind a condition")
            )

    def _unhash_outputs(self) -> None:
        """Lets scripts and Terraform read an output by a name that a person can type."""
        for output in self.node.find_all():
            if isinstance(output, CfnOutput):
                output.override_logical_id(output.node.id)


class InstallationTemplate(_Template):
    def __init__(self, scope: Construct, id: str) -> None:
        super().__init__(scope, id, DESCRIPTION)
        code = lambda_.Code.from_cfn_parameters(
            bucket_name_param=CfnParameter(
                self, "CodeBucket", description="A bucket in this Region that holds tagbind.zip"
            ),
            object_key_param=CfnParameter(
                self, "CodeKey", description="The zip's key, which must change when the zip does"
            ),
        )
        parameters = Parameters(self, [n for n in DESCRIPTIONS if n != "installation_roles"])
        hosting = Hosting(code)
        installation = Installation(self, "Tagbind", parameters.settings(), hosting)
        self._join_vpc(installation.reconciler, parameters)
        self._check_network(parameters)
        self._check_periods(parameters)
        self._unhash_outputs()

    def _join_vpc(self, reconciler: lambda_.Function, parameters: Parameters) -> None:
        in_vpc = parameters.condition("vpc_id", True)
        no_groups = parameters.condition("security_group_ids", False)
        needs_group = Switch(
            CfnCondition(self, "NeedsSecurityGroup", expression=Fn.condition_and(in_vpc, no_groups))
        )
        vpc = ec2.Vpc.from_vpc_attributes(
            self, "Vpc", vpc_id=parameters["vpc_id"], availability_zones=["unused"]
        )
        # The id and description that CDK gives a function's own group: a change would replace it.
        owner = Names.unique_id(reconciler)
        group = ec2.SecurityGroup(
            reconciler,
            "SecurityGroup",
            vpc=vpc,
            description=f"Automatic security group for Lambda Function {owner}",
        )
        needs_group.guard(group)
        groups = needs_group.pick([group.security_group_id], parameters["security_group_ids"])
        network = {"SecurityGroupIds": groups, "SubnetIds": parameters["subnet_ids"]}
        Switch(in_vpc).set(reconciler, "VpcConfig", network)

    def _check_network(self, parameters: Parameters) -> None:
        no_vpc = Fn.condition_equals(parameters["vpc_id"], "")
        no_subnets = Fn.condition_each_member_equals(parameters["subnet_ids"], "")
        no_groups = Fn.condition_each_member_equals(parameters["security_group_ids"], "")
        CfnRule(self, "WithoutVpc", rule_condition=no_vpc).add_assertion(
            Fn.condition_and(no_subnets, no_groups),
            "VpcId must be given with SubnetIds or SecurityGroupIds",
        )
        CfnRule(self, "WithVpc", rule_condition=Fn.condition_not(no_vpc)).add_assertion(
            Fn.condition_not(no_subnets), "SubnetIds must be given with VpcId"
        )

    def _check_periods(self, parameters: Parameters) -> None:
        rule = CfnRule(self, "Periods")
        for sweep in CHOICES["sweep_minutes"]:
            if shorter := [str(audit) for audit in CHOICES["audit_minutes"] if audit < sweep]:
                mismatch = Fn.condition_and(
                    Fn.condition_equals(parameters["sweep_minutes"], str(sweep)),
                    Fn.condition_contains(shorter, parameters["audit_minutes"]),
                )
                rule.add_assertion(
                    Fn.condition_not(mismatch), "AuditMinutes must be at least SweepMinutes"
                )


class MemberTemplate(_Template):
    def __init__(self, scope: Construct, id: str) -> None:
        super().__init__(scope, id, "Lets this account's workloads join a tagbind installation")
        names = ("installation_roles", "prefix", "observe", "permissions_boundary")
        parameters = Parameters(self, names)
        Membership(self, "Member", parameters.settings(), parameters["installation_roles"])
        self._unhash_outputs()
