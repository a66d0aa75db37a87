"""Writing a report into a folder that may hold other people's files.

`report.json` lists the checksum of every file that a report wrote. Only a file that still has
its checksum is ever replaced or deleted, so a table that a user has edited is safe too.
"""

import base64
import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from auv_envs.errors import InputError
from auv_envs.training.run_folder import to_json, write_atomically

PAGE = "report.html"
INDEX = "report.json"


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _our_files(folder: Path) -> set[str]:
    try:
        index = json.loads((folder / INDEX).read_bytes())
    except (OSError, ValueError):
        return set()
    if not (isinstance(index, dict) and {"title", "tables", "results"} <= set(index)):
        return set()
    present = {path.name: path for path in folder.iterdir() if path.is_file()}
    if "checksums" in index:
        return {INDEX} | {
            name
            for name, checksums in index["checksums"].items()
            if name in present and _checksum(present[name].read_bytes()) in checksums
        }
    # Version 0.1 kept no checksums. Its figures are those that its page embeds.
    page = present[PAGE].read_bytes() if PAGE in present else b""
    names = {INDEX, PAGE, "log-with-gaps.csv", *(f"{table}.csv" for table in index["tables"])}
    names.update(
        png.name for png in folder.glob("*.png") if base64.b64encode(png.read_bytes()) in page
    )
    return names & set(present)


def check_report_folder(folder: Path, names: Iterable[str] = ()) -> None:
    """Refuse a folder in which a report, with these further files, would replace another's."""
    ours = _our_files(folder)
    for name in (PAGE, INDEX, *names):
        if (folder / name).exists() and name not in ours:
            raise InputError(
                f"{folder / name} was not written by auvdiag, or has been edited; "
                "move it, or name another folder with --out"
            )


def write_report_files(folder: Path, files: Mapping[str, bytes], index: dict[str, Any]) -> None:
    """Write `files` by name and `index` as JSON, in place of the earlier report's files."""
    check_report_folder(folder, files)
    earlier = _our_files(folder) - {INDEX}
    folder.mkdir(parents=True, exist_ok=True)
    checksums = {name: [_checksum(content)] for name, content in files.items()}
    # The old contents stay listed, so that an interrupted report can be written again.
    for name in earlier:
        checksums.setdefault(name, []).append(_checksum((folder / name).read_bytes()))
    write_atomically(folder / INDEX, to_json({**index, "checksums": checksums}, indent=1).encode())
    for name, content in files.items():
        write_atomically(folder / name, content)
    for name in earlier - set(files):
        (folder / name).unlink()
