"""Writes the three files that `tagbind package` gives."""

import json
import tempfile
import zipfile
from pathlib import Path

from tagbind_package import CODE, INSTALLATION, MEMBER, template
from tagbind_package.code import compile_sources, copy_sources

# Lambda reads the files as another user than the one who owns them.
_READABLE_FILE = 0o100644 << 16


def build(directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    _write_zip(directory / CODE)
    for name in (INSTALLATION, MEMBER):
        (directory / name).write_text(json.dumps(template(name), indent=2) + "\n")


def _write_zip(path: Path) -> None:
    """Order and dates are fixed, so the same code gives the same zip and no needless update."""
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(path, "w") as archive:
        root = Path(scratch)
        copy_sources(root)
        compile_sources(root)
        for file in sorted(each for each in root.rglob("*") if each.is_file()):
            entry = zipfile.ZipInfo(file.relative_to(root).as_posix())
            entry.external_attr = _READABLE_FILE
            archive.writestr(entry, file.read_bytes(), zipfile.ZIP_DEFLATED)
