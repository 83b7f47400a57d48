"""The functions' code as a CDK asset.

CDK's bundling hooks are avoided: `cdk bootstrap` skips them, and can leave a cached zip with no
dependencies in it.
"""

import shutil
from pathlib import Path

from aws_cdk import FileSystem, Stage
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from tagbind_package.code import THIS_PYTHON, compile_sources, copy_sources


def code(scope: Construct) -> lambda_.Code:
    """The one asset that all three functions run."""
    stage = Stage.of(scope)
    assert stage is not None
    directory = Path(stage.outdir, "tagbind-code")
    shutil.rmtree(directory, ignore_errors=True)
    copy_sources(directory)
    # Bytecode is not reproducible byte for byte, so the hash is taken before it is written.
    fingerprint = FileSystem.fingerprint(str(directory), extra_hash=THIS_PYTHON)
    compile_sources(directory)
    return lambda_.Code.from_asset(str(directory), asset_hash=fingerprint)
