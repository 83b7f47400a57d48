"""The two writes to ELB. One bad target fails a whole call, so it is found and left out."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from http import HTTPStatus
from typing import TYPE_CHECKING

from botocore.exceptions import ClientError

from tagbind.aws import errors
from tagbind.aws.clients import Clients
from tagbind.aws.shapes import chunks
from tagbind.core.findings import Code
from tagbind.core.model import Target
from tagbind.core.model.groups import PROBABLY_OUTSIDE
from tagbind.core.model.ledger import Entry, Refusal

if TYPE_CHECKING:
    from types_boto3_elbv2.type_defs import TargetDescriptionTypeDef

TARGETS_PER_CALL = 200
# Enough to halve a full batch down to one culprit twice. The rest wait for the next pass.
MAX_EXTRA_CALLS = 32


class TargetsClient:
    def __init__(self, clients: Clients, group: str, before_write: Callable[[], None]) -> None:
        self._clients = clients
        self._group = group
        self._before_write = before_write

    def register(self, entries: Sequence[Entry]) -> dict[Target, Refusal]:
        """Returns the targets that ELB refused."""
        return self._write(self._clients.elb.register_targets, entries)

    def deregister(self, entries: Sequence[Entry]) -> dict[Target, Refusal]:
        return self._write(self._clients.elb.deregister_targets, entries)

    def _write(
        self, call: Callable[..., object], entries: Sequence[Entry]
    ) -> dict[Target, Refusal]:
        # Targets that were refused before go last and apart, so that they cost the others nothing.
        batches = [
            batch
            for was_refused in (False, True)
            for batch in chunks(
                [e.target for e in entries if bool(e.refusal) == was_refused], TARGETS_PER_CALL
            )
        ]
        refused: dict[Target, Refusal] = {}
        spare = MAX_EXTRA_CALLS
        while batches:
            batch = batches.pop(0)
            self._before_write()
            try:
                call(TargetGroupArn=self._group, Targets=[_description(t) for t in batch])
            except errors.FAILURES as error:
                code = Code.QUOTA_FULL if errors.is_quota(error) else Code.REJECTED
                refusal = Refusal(
                    code,
                    errors.text(error),
                    inconclusive=not _is_about_the_targets(error),
                    invalid=errors.code(error) == "InvalidTarget",
                )
                if code == Code.QUOTA_FULL and len(batch) == 1:
                    batch += [*rest for rest in batches]
                    batches.clear()
                elif errors.blames_a_target(error) and len(batch) > 1 and spare > 0:
                    batch, retries = _isolate(batch, str(error))
                    batches[:0] = retries
                    spare -= len(retries)
                guessed = [target for target in batch if target.zone == PROBABLY_OUTSIDE]
                if guessed and errors.is_malformed(error):
                    batches.insert(0, [replace(target, zone="") for target in guessed])
                    batch = [target for target in batch if target not in guessed]
                refused |= dict.fromkeys(batch, refusal)
        return refused


def _is_about_the_targets(error: Exception) -> bool:
    """Goes by the HTTP status: ELB documents no code for a second target in a group of one."""
    if errors.blames_a_target(error):
        return True
    if not isinstance(error, ClientError) or errors.code(error) in errors.THROTTLES:
        return False
    status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    return status == HTTPStatus.BAD_REQUEST and "AccessDenied" not in errors.code(error)


def _isolate(batch: list[Target], message: str) -> tuple[list[Target], list[list[Target]]]:
    """The culprits and what to try again. ELB usually names them; if not, the batch is halved."""
    named = {word.rstrip(".:") for word in re.findall(r"[\w.:/-]+", message)}
    if culprits := [target for target in batch if target.id in named]:
        rest = [target for target in batch if target.id not in named]
        return culprits, [rest] if rest else []
    half = len(batch) // 2
    return [], [batch[:half], batch[half:]]


def _description(target: Target) -> TargetDescriptionTypeDef:
    description: TargetDescriptionTypeDef = {"Id": target.id}
    # Always with the port: without it, ELB answers 200 and deregisters nothing.
    if target.port is not None:
        description["Port"] = target.port
    if target.zone:
        description["AvailabilityZone"] = "all" if target.zone == PROBABLY_OUTSIDE else target.zone
    return description
