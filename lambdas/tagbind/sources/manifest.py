"""What the sources need from a deployment, as plain data. The stack is made from it."""

from collections import defaultdict
from typing import Any

from tagbind.sources.registry import SOURCES


def event_patterns() -> dict[str, dict[str, Any]]:
    """Each rule's `source`, `detail_type` and `detail`, by the rule's name."""
    tagged = defaultdict(list, {"elasticloadbalancing": ["targetgroup"]})
    for source in SOURCES:
        if source.resource:
            service, type = source.resource
            tagged[service].append(type)
    either = [{"service": [service], "resource-type": types} for service, types in tagged.items()]
    return {
        # Any key, not only tagbind's own: selectors read the other tags of both sides.
        "TagChanges": {
            "source": ["aws.tag"],
            "detail_type": ["Tag Change on Resource"],
            "detail": {"$or": either},
        }
    } | {
        rule.name: {
            "source": [rule.source],
            "detail_type": list(rule.types),
            "detail": dict(rule.detail) or None,
        }
        for source in SOURCES
        for rule in source.events
    }


def read_permissions() -> dict[tuple[str, str], list[str]]:
    """The sources' actions, by the service and resource of the ARN that limits them.

    Those that IAM cannot limit are under `("", "")`.
    """
    actions = defaultdict(list)
    for action, resource in sorted({*source.permissions for source in SOURCES}):
        actions[action.partition(":")[0] if resource else "", resource].append(action)
    return dict(actions)
