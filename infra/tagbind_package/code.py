"""The code that ships to Lambda. It is pure Python, so it needs neither Docker nor a download.

/var/task is read-only, so a module that ships without bytecode is compiled again on every cold
start. A Python can write bytecode only for its own version.
"""

import compileall
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path
from py_compile import PycInvalidationMode

RUNTIME = "python3.15"
THIS_PYTHON = f"python{sys.version_info.major}.{sys.version_info.minor}"

# boto3, and the jmespath that it shares with Powertools, come compiled with the runtime.
MODULES = ("tagbind", "aws_lambda_powertools", "dns", "typing_extensions")

# Lambda fetches the zip on a cold start, and these are most of Powertools' weight.
UNUSED = tuple(
    f"aws_lambda_powertools/{name}/"
    for name in ("event_handler", "utilities/data_classes", "utilities/parser")
)


def copy_sources(directory: Path) -> None:
    """Copies only `.py` files, which are the same in a wheel and in an editable install."""
    for module in MODULES:
        root, sources = _sources(module)
        for source in sources:
            name = source.relative_to(root).as_posix()
            if not name.startswith(UNUSED):
                (directory / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, directory / name)


def compile_sources(directory: Path) -> None:
    """Writes bytecode that stays valid although the zip resets each file's date."""
    if THIS_PYTHON == RUNTIME:
        compileall.compile_dir(
            directory,
            ddir="/var/task",
            quiet=1,
            optimize=0,
            invalidation_mode=PycInvalidationMode.UNCHECKED_HASH,
        )


def _sources(module: str) -> tuple[Path, list[Path]]:
    """The directory that a top-level module is imported from, and the module's files."""
    spec = find_spec(module)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"{module} ships to Lambda but is not installed", name=module)
    origin = Path(spec.origin)
    if spec.submodule_search_locations:
        return origin.parent.parent, list(origin.parent.rglob("*.py"))
    return origin.parent, [origin]
