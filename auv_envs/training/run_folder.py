"""The run folder: `run.json`, one safetensors file that it names, and TensorBoard events."""

import contextlib
import hashlib
import json
import os
import platform
import uuid
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from auv_envs.errors import InputError
from auv_envs.training.migrations import FORMAT_VERSION, migrate

MANIFEST = "run.json"
_LIBRARIES = "auvdiag gymnasium numba numpy scikit-learn stable-baselines3 torch".split()


def write_atomically(path: Path, content: bytes) -> None:
    """Write a file so that a kill or a full disk leaves either the old one or the new one."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise InputError(f"{value!r} cannot be stored; settings must be numbers, text or lists")


def to_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, indent=indent, default=_plain)


def _earlier_manifest(folder: Path) -> dict[str, Any]:
    """The fields of the run that is in the folder, or none where there is no run."""
    path = folder / MANIFEST
    if not path.exists():
        return {}
    try:
        fields = json.loads(path.read_bytes())
    except ValueError:
        fields = None
    if not (isinstance(fields, dict) and {"format_version", "arrays_sha256"} <= set(fields)):
        raise InputError(f"{path} is not an auvdiag run; move it, or name another folder")
    return fields


def claim(folder: Path, overwrite: bool) -> None:
    """Find out before training whether the run can be written."""
    if _earlier_manifest(folder) and not overwrite:
        raise InputError(f"{folder} already holds a run; name another folder or pass --overwrite")
    folder.mkdir(parents=True, exist_ok=True)


def save(
    folder: Path,
    kind: str,
    fields: dict[str, Any],
    arrays: Mapping[str, np.ndarray],
    events: Sequence[str] | None = None,
) -> None:
    """Write a run. Replacing `run.json` is the one step that turns an old run into the new one.

    The only files that are deleted are those that the old `run.json` names.

    Args:
        folder: A folder that `claim` has accepted.
        kind: What `opened` must ask for, such as "policy".
        fields: Plain data for `run.json`.
        arrays: What the model has learned.
        events: The names of this training's event files. None keeps those of the old run.
    """
    earlier = _earlier_manifest(folder)
    content = safetensors.numpy.save({k: np.array(v, order="C") for k, v in arrays.items()})
    manifest = {
        "format_version": FORMAT_VERSION,
        "kind": kind,
        "arrays_sha256": hashlib.sha256(content).hexdigest(),
        "events": earlier.get("events", []) if events is None else list(events),
        "versions": {"python": platform.python_version()}
        | {name: version(name) for name in _LIBRARIES},
        **fields,
    }
    text = to_json(manifest, indent=1)
    write_atomically(_arrays_path(folder, manifest["arrays_sha256"]), content)
    write_atomically(folder / MANIFEST, text.encode())
    if earlier:
        for path in _files_of(folder, earlier) - _files_of(folder, manifest):
            path.unlink(missing_ok=True)


def _files_of(folder: Path, manifest: dict[str, Any]) -> set[Path]:
    # Only files that are there count, so that an edited manifest cannot point anywhere else.
    names = {_arrays_path(folder, manifest["arrays_sha256"]).name, *manifest.get("events", [])}
    candidates = [*folder.glob("arrays-*.safetensors"), *folder.glob("events.out.tfevents.*")]
    return {path for path in candidates if path.name in names}


def _arrays_path(folder: Path, digest: str) -> Path:
    return folder / f"arrays-{digest[:12]}.safetensors"


@contextlib.contextmanager
def opened(folder: Path, kind: str) -> Iterator[tuple[dict[str, Any], dict[str, np.ndarray]]]:
    """Yield a run's fields and arrays. Whatever the block finds amiss is reported as damage."""
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a run: it has no {MANIFEST}")
    try:
        fields = json.loads((folder / MANIFEST).read_bytes())
        if fields["format_version"] > FORMAT_VERSION:
            raise InputError(f"{folder} was saved by a newer auvdiag; upgrade to open it")
        if fields["kind"] != kind:
            raise InputError(f"{folder} holds a {fields['kind']}, not a {kind}")
        content = _arrays_path(folder, fields["arrays_sha256"]).read_bytes()
        if hashlib.sha256(content).hexdigest() != fields["arrays_sha256"]:
            raise ValueError("the arrays do not match their checksum")
        arrays = safetensors.numpy.load(content)
        migrate(fields, arrays)
        yield fields, arrays
    except InputError:
        raise
    except (OSError, LookupError, TypeError, ValueError, RuntimeError) as error:
        cause = f"{type(error).__name__}: {str(error).splitlines()[0]}"
        raise InputError(f"{folder} is damaged ({cause}); restore it or train again") from error
