"""Naming the streams of a dive's folder, so that every dive gives the same names."""

import re
from pathlib import Path

from auv_envs.errors import InputError

_JOINER = "[-_. ]+"
_DATE = r"(19|20)\d\d[-_.]?\d\d[-_.]?\d\d([-_T ]?\d\d([-_.]?\d\d){1,2}Z?)?"
_DATE_AT_AN_END = re.compile(f"^{_DATE}{_JOINER}(?=[^\\W\\d])|(?<=.){_JOINER}{_DATE}$")


def named_streams(files: list[Path], dive: str) -> dict[str, Path]:
    names = stream_names(files, dive)
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"holds the stream {twice} twice; keep one of its files, or join them")
    return dict(zip(names, files, strict=True))


def stream_names(files: list[Path], dive: str) -> list[str]:
    """The files' names without their endings, and without what only tells which dive it is."""
    stems = [Path(re.sub(r"(?i)\.gz$", "", path.name)).stem for path in files]
    own_name = re.compile(f"^{re.escape(dive)}{_JOINER}(?=.)|(?<=.){_JOINER}{re.escape(dive)}$")
    if any(own_name.search(stem) for stem in stems):
        stems = [own_name.sub("", stem, 1) for stem in stems]
    elif not all(_DATE_AT_AN_END.search(stem) for stem in stems):
        # A folder may have been renamed. A number that all its files carry is the dive's.
        stems = _without_shared_number(stems)
    return [_DATE_AT_AN_END.sub("", stem).replace(".", "_") for stem in stems]


def _without_shared_number(stems: list[str]) -> list[str]:
    if len(stems) < 2:
        return stems
    starts = [stems[0][: match.end()] for match in re.finditer(rf"\d{_JOINER}(?=.)", stems[0])]
    shared = [start for start in starts if all(stem.startswith(start) for stem in stems)]
    stems = [stem.removeprefix(max(shared, default="")) for stem in stems]
    # A single digit at the end counts a sensor's instances.
    end = re.search(rf"(?<=.){_JOINER}([^\W\d_]+\d+|\d\d+)$", stems[0])
    if end and all(stem.endswith(end[0]) for stem in stems):
        return [stem.removesuffix(end[0]) for stem in stems]
    return stems


def refuse_several_dives(stems: list[str]) -> None:
    """As with dive1_imu, dive1_dvl, dive2_imu and dive2_dvl."""
    streams: dict[str, set[str]] = {}
    for stem in stems:
        match = re.fullmatch(rf"(.*\d){_JOINER}(\D.*)", stem)
        if not match:
            return
        streams.setdefault(match[1], set()).add(match[2])
    if len(streams) > 1 and len(set.intersection(*streams.values())) > 1:
        first, second, *_ = streams
        raise InputError(
            f"holds the streams of several dives, such as {first} and {second}; "
            "give each dive a folder"
        )
