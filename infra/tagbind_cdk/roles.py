"""Roles that carry the permissions boundary, and grants that depend on a setting."""

from collections.abc import Sequence
from typing import Any

from aws_cdk import CfnResource, Stack, Token
from aws_cdk import aws_iam as iam
from constructs import Construct

from tagbind_cdk.settings import Settings
from tagbind_cdk.switch import Switch


class Role(iam.Role):
    def __init__(self, scope: Construct, id: str, settings: Settings, **options: Any) -> None:
        super().__init__(scope, id, **options)
        self._scope = scope
        settings.has("permissions_boundary").set(
            self, "PermissionsBoundary", settings.permissions_boundary
        )

    def allow(self, statements: Sequence[iam.PolicyStatement]) -> None:
        for statement in statements:
            self.add_to_policy(statement)

    def allow_if(
        self,
        when: Switch,
        name: str,
        statements: Sequence[iam.PolicyStatement],
        *,
        needed_at_creation: bool = False,
    ) -> None:
        """If only CloudFormation can decide, the statements become a policy called `name`."""
        if isinstance(when.state, bool):
            self.allow(statements if when else [])
            return
        document = self._document(statements)
        if needed_at_creation:
            # Nothing can depend on a resource that may not exist, so the role itself holds this.
            when.set(self, "Policies", [{"PolicyName": name, "PolicyDocument": document}], [])
        else:
            policy = {"PolicyName": name, "PolicyDocument": document, "Roles": [self.role_name]}
            # Not the role's child, or the role's function would depend on it.
            id = f"{self.node.id}{name}"
            when.guard(CfnResource(self._scope, id, type="AWS::IAM::Policy", properties=policy))

    def _document(self, statements: Sequence[iam.PolicyStatement]) -> Any:
        rendered = [statement.to_statement_json() for statement in statements]
        document = {"Version": "2012-10-17", "Statement": rendered}
        keys = (*test for s in rendered for test in s.get("Condition", {}).values())
        # A tag's name is a JSON key here, and CloudFormation can put the prefix only into text.
        if any(map(Token.is_unresolved, keys)):
            return Stack.of(self).to_json_string(document)
        return document
