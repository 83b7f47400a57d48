"""EC2's resources are read by id, never by a filter.

Filters hide the instances and interfaces that EKS Auto Mode and ECS manage, and a filtered call
fails outright while any zone is disrupted. The price is that one unknown id fails the whole call.
"""

import re
from collections.abc import Callable, Iterable, Iterator

from botocore.exceptions import ClientError

from tagbind.aws.errors import code
from tagbind.aws.shapes import chunks

IDS_PER_CALL = 200


def read_by_id[T](call: Callable[[list[str]], Iterable[T]], ids: Iterable[str]) -> Iterator[T]:
    """What `call` returns for the ids, less those that EC2 does not know."""
    # Never with no id, which would ask for everything.
    batches = list(chunks(sorted(set(ids)), IDS_PER_CALL))
    while batches:
        batch = batches.pop()
        try:
            yield from call(batch)
        except ClientError as error:
            if not _is_unknown_id(error):
                raise
            # The message names the ids at fault. Its wording is not promised, so halve if not.
            named = set(re.findall(r"[\w-]+", str(error)))
            if named.intersection(batch):
                batches += filter(None, [[id for id in batch if id not in named]])
            elif len(batch) > 1:
                batches += [batch[::2], batch[1::2]]


def _is_unknown_id(error: ClientError) -> bool:
    return bool(re.fullmatch(r"Invalid\w+I[Dd]\.(NotFound|Malformed)", code(error)))
