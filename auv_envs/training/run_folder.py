"""The run folder: `run.json`, one safetensors file that it names, and TensorBoard events."""

import contextlib
import hashlib
import json
import os
import platform
from collections.abc import Iterator, Mapping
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
    partial = path.with_name(f".{path.name}.partial")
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


def claim(folder: Path, overwrite: bool) -> None:
    """Find out before training whether the run can be written."""
    if (folder / MANIFEST).exists() and not overwrite:
        raise InputError(f"{folder} already holds a run; name another folder or pass --overwrite")
    folder.mkdir(parents=True, exist_ok=True)


@contextlib.contextmanager
def replacing_events(folder: Path) -> Iterator[None]:
    """Keep the event files of the block if it finishes, and the earlier ones if it does not."""
    pattern = "events.out.tfevents.*"
    earlier = set(folder.glob(pattern))
    try:
        yield
    except BaseException:
        for path in set(folder.glob(pattern)) - earlier:
            path.unlink()
        raise
    for path in earlier:
        path.unlink()


def save(folder: Path, kind: str, fields: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    """Replacing `run.json` is the one step that turns an old run into the new one."""
    content = safetensors.numpy.save({k: np.array(v, order="C") for k, v in arrays.items()})
    digest = hashlib.sha256(content).hexdigest()
    versions = {"python": platform.python_version(), **{name: version(name) for name in _LIBRARIES}}
    manifest = {"format_version": FORMAT_VERSION, "kind": kind, "arrays_sha256": digest}
    text = to_json({**manifest, "versions": versions, **fields}, indent=1)
    write_atomically(_arrays_path(folder, digest), content)
    write_atomically(folder / MANIFEST, text.encode())
    for path in folder.glob(f"arrays-{'[0-9a-f]' * 12}.safetensors"):
        if path != _arrays_path(folder, digest):
            path.unlink()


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
