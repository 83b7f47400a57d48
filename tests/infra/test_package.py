"""`tagbind package`, and its files deployed with nothing but CloudFormation."""

import io
import json
import shlex
import subprocess
import sys
import zipfile
from importlib.util import MAGIC_NUMBER
from pathlib import Path

import pytest

from tagbind_package import CODE, INSTALLATION, MEMBER
from tagbind_package.code import RUNTIME, THIS_PYTHON
from tests.infra.lambda_runtime import Runtime, linux_only
from tests.infra.moto_server import client, environment
from tests.infra.story import a_tagged_instance_joins_its_group

WITHOUT_CDK = """
import sys
sys.modules.update(aws_cdk=None, constructs=None, jsii=None, moto=None)
from tagbind_cli.main import main
sys.exit(main())
"""


def package(*arguments: object, url: str = "http://127.0.0.1") -> subprocess.CompletedProcess[str]:
    """Runs it where there is neither CDK to import nor Node to run."""
    command = [sys.executable, "-c", WITHOUT_CDK, "package", *map(str, arguments)]
    variables = environment(url) | {"PATH": ""}
    return subprocess.run(command, env=variables, capture_output=True, text=True)


@pytest.fixture(scope="module")
def packaged(tmp_path_factory: pytest.TempPathFactory) -> Path:
    directory = tmp_path_factory.mktemp("package") / "new" / "dist"
    done = package(directory)
    assert done.returncode == 0, done.stderr
    return directory


def test_it_writes_two_templates_and_the_code(packaged: Path) -> None:
    assert {path.name for path in packaged.iterdir()} == {INSTALLATION, MEMBER, CODE}


@pytest.mark.skipif(THIS_PYTHON != RUNTIME, reason="Only that version writes its bytecode")
def test_every_module_has_bytecode_for_the_templates_runtime(packaged: Path) -> None:
    resources = json.loads((packaged / INSTALLATION).read_text())["Resources"].values()
    assert {each["Properties"].get("Runtime") for each in resources} == {None, THIS_PYTHON}
    with zipfile.ZipFile(packaged / CODE) as code:
        sources = [name for name in code.namelist() if name.endswith(".py")]
        magic = [code.read(name)[:4] for name in code.namelist() if name.endswith(".pyc")]
    assert magic == [MAGIC_NUMBER] * len(sources)


@linux_only
def test_the_printed_parameters_deploy_code_that_works(
    packaged: Path, moto: str, tmp_path: Path
) -> None:
    s3, stacks, functions = (client(moto, name) for name in ("s3", "cloudformation", "lambda"))
    s3.create_bucket(Bucket="code")
    printed = package(tmp_path, "--bucket", "code", url=moto).stdout
    command = shlex.split(printed.splitlines()[-1])
    given = dict(word.split("=") for word in command[command.index("--parameter-overrides") + 1 :])

    stacks.create_stack(
        StackName="Tagbind",
        TemplateBody=Path(command[command.index("--template-file") + 1]).read_text(),
        Parameters=[{"ParameterKey": key, "ParameterValue": value} for key, value in given.items()],
        Capabilities=["CAPABILITY_IAM"],
    )

    [stack] = stacks.describe_stacks()["Stacks"]
    outputs = {each["OutputKey"]: each["OutputValue"] for each in stack["Outputs"]}
    sweeper = json.loads(outputs["Deployment"])["TAGBIND_SWEEPER"]
    variables = functions.get_function_configuration(FunctionName=sweeper)["Environment"][
        "Variables"
    ]
    uploaded = s3.get_object(Bucket="code", Key=given["CodeKey"])["Body"].read()
    assert uploaded == (packaged / CODE).read_bytes(), "the same code must give the same zip"
    zipfile.ZipFile(io.BytesIO(uploaded)).extractall(tmp_path / "task")
    # moto's own mappings would take the messages and run nothing.
    for mapping in functions.list_event_source_mappings()["EventSourceMappings"]:
        functions.update_event_source_mapping(UUID=mapping["UUID"], Enabled=False)
    task = Runtime(tmp_path / "task", tmp_path, environment(moto) | variables)
    a_tagged_instance_joins_its_group(task, moto, variables["TAGBIND_QUEUE"])


def test_a_bad_bucket_or_directory_gets_one_line(moto: str, tmp_path: Path) -> None:
    s3 = client(moto, "s3")
    s3.create_bucket(Bucket="far", CreateBucketConfiguration={"LocationConstraint": "eu-west-1"})
    (tmp_path / "file").touch()

    for arguments, reason in [
        ((tmp_path, "--bucket", "far"), "is in eu-west-1, and must be in us-east-1"),
        ((tmp_path, "--bucket", "absent"), "does not exist"),
        ((tmp_path / "file",), "Could not write to"),
    ]:
        done = package(*arguments, url=moto)
        [line] = done.stderr.splitlines()
        assert (done.returncode, reason in line) == (2, True), line
    assert s3.list_objects_v2(Bucket="far")["KeyCount"] == 0
