"""`tagbind package`: the files that install tagbind without CDK, and optionally their upload."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path

from tagbind_cli.result import Result, Stop
from tagbind_cli.screen import Screen
from tagbind_package import CODE, INSTALLATION, MEMBER
from tagbind_package.build import build
from tagbind_package.code import RUNTIME
from tagbind_package.upload import WrongBucket, upload


def package(
    screen: Screen, directory: Path, bucket: str | None, options: Mapping[str, str]
) -> Result:
    try:
        build(directory)
    except OSError as error:
        raise Stop(f"Could not write to {directory}: {error.strerror}.") from None
    files = [str(directory / name) for name in (INSTALLATION, MEMBER, CODE)]
    for file in files:
        screen.line(f"Wrote {file}")
    data: dict[str, object] = {"files": files, "runtime": RUNTIME}
    if bucket is None:
        screen.line("Next: give the directory to the Terraform module, or run again with --bucket.")
        return Result(data)

    region = options.get("region") or os.environ.get("AWS_REGION")
    try:
        key = upload(directory / CODE, bucket, options.get("profile"), region)
    except WrongBucket as error:
        raise Stop(str(error)) from None
    command = [
        *("aws", "cloudformation", "deploy", "--stack-name", options.get("stack", "Tagbind")),
        *(f"--{name}={options[name]}" for name in ("profile", "region") if name in options),
        *("--template-file", files[0], "--s3-bucket", bucket, "--capabilities", "CAPABILITY_IAM"),
        *("--parameter-overrides", f"CodeBucket={bucket}", f"CodeKey={key}"),
    ]
    screen.line(f"Uploaded s3://{bucket}/{key}. Next, with any other parameters added:")
    screen.gap()
    screen.verbatim(shlex.join(command))
    return Result(data | {"parameters": {"CodeBucket": bucket, "CodeKey": key}})
