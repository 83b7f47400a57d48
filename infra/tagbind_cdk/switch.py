"""A yes or no that is known either at synth or only when CloudFormation deploys."""

from dataclasses import dataclass
from typing import Any, cast

from aws_cdk import Aws, CfnCondition, CfnOutput, CfnResource, Fn, Token
from constructs import IConstruct


@dataclass(frozen=True)
class Switch:
    state: bool | CfnCondition

    def __bool__(self) -> bool:
        """Whether it may be on, and so whether to build what it guards."""
        return self.state is not False

    def pick(self, on: Any, off: Any = None) -> Any:
        """One of two values, where None leaves a property or a list's entry out."""
        if isinstance(self.state, bool):
            return on if self.state else off
        branches = (Aws.NO_VALUE if value is None else value for value in (on, off))
        return Fn.condition_if(self.state.logical_id, *branches)

    def text(self, on: str, off: str | None = None) -> str:
        """`pick`, for where CDK wants a string."""
        return Token.as_string(self.pick(on, off))

    def guard(self, *constructs: IConstruct) -> None:
        """Makes every resource and output in these exist only while it is on."""
        if isinstance(self.state, CfnCondition):
            for element in (*construct.node.find_all() for construct in constructs):
                if isinstance(element, CfnResource):
                    element.cfn_options.condition = self.state
                elif isinstance(element, CfnOutput):
                    element.condition = self.state

    def set(self, construct: IConstruct, name: str, on: Any, off: Any = None) -> None:
        """Sets a CloudFormation property. `off` must be what the construct has by itself."""
        if self:
            override(construct, name, self.pick(on, off))


def override(construct: IConstruct, name: str, value: Any) -> None:
    """Sets a CloudFormation property directly, where CDK's own argument takes no parameter."""
    cast(CfnResource, construct.node.default_child).add_property_override(name, value)
