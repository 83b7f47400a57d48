"""The stack for some CDK context, synthesised once for each version of the infrastructure.

Starting jsii takes seconds and hundreds of megabytes, so it runs in a child process and the
result is kept on disk.
"""

import fcntl
import hashlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

lazy import aws_cdk

from tagbind.sources.manifest import event_patterns, read_permissions
lazy from tagbind_cdk import TagbindStack

STACK_NAME = "Tagbind"
QUIET_CDK = {
    "CDK_DISABLE_CLI_TELEMETRY": "true",
    "JSII_SILENCE_WARNING_DEPRECATED_NODE_VERSION": "true",
    "JSII_SILENCE_WARNING_END_OF_LIFE_NODE_VERSION": "18,20,22",
    "JSII_SILENCE_WARNING_UNTESTED_NODE_VERSION": "true",
}


def synthesise(context: Mapping[str, object]) -> dict[str, Any]:
    return _cached(json.dumps(context, sort_keys=True))


@cache
def _cached(context: str) -> dict[str, Any]:
    folder = Path.home() / ".cache" / "tagbind"
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"template-{_fingerprint(context)}.json"
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            draft = path.with_suffix(".draft")
            command = [sys.executable, "-P", __file__, context, str(draft)]
            subprocess.run(command, check=True, env=os.environ | QUIET_CDK)
            draft.replace(path)
    template: dict[str, Any] = json.loads(path.read_text())
    return template


def _fingerprint(context: str) -> str:
    package = find_spec("tagbind_cdk")
    assert package and package.origin
    digest = hashlib.sha256(f"{version('aws-cdk-lib')} {context}".encode())
    # Of the sources, only what they declare reaches the template.
    digest.update(repr((event_patterns(), read_permissions())).encode())
    for source in sorted(Path(package.origin).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:20]


def _write_template(context: str, destination: str) -> None:
    with tempfile.TemporaryDirectory() as assembly:
        app = aws_cdk.App(context=json.loads(context), outdir=assembly, analytics_reporting=False)
        TagbindStack(app, STACK_NAME)
        template = app.synth().get_stack_by_name(STACK_NAME).template
    Path(destination).write_text(json.dumps(template))


if __name__ == "__main__":
    _write_template(*sys.argv[1:])
