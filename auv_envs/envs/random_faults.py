"""How an episode's faults are drawn."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auv_envs.compiled.jit import Record, inlined
from auv_envs.compiled.randomness import choice, uniform
from auv_envs.envs.options import check_number
from auv_envs.errors import InputError
from auv_envs.vehicle.description import BLADES
from auv_envs.vehicle.faults import HEALTHY, KINDS, draw_fault

_MOST_KINDS = 32
SAMPLER = np.dtype(
    [
        ("kinds", "i8", _MOST_KINDS),
        ("kind_count", "i8"),
        ("healthy_share", "f8"),
        ("pair_share", "f8"),
        ("latest_onset", "f8"),
        ("longest_ramp", "f8"),
    ],
    align=True,
)


@dataclass(frozen=True)
class RandomFaults:
    """A distribution of faults. The defaults are those of `XRudder-v0`.

    Args:
        kinds: The kinds of fault, each as likely. Name a kind twice to double its chance.
        healthy_share: The share of episodes with no fault.
        pair_share: The share of episodes with two faults.
        latest_onset: Faults begin at a uniform time up to this, in seconds.
        longest_ramp: Half of the faults are abrupt. The others grow for up to this, in seconds.
    """

    kinds: Sequence[str] = ("loss", "offset", "jam", "detachment")
    healthy_share: float = 0.2
    pair_share: float = 0.1
    latest_onset: float = 30.0
    longest_ramp: float = 10.0

    def __post_init__(self) -> None:
        if isinstance(self.kinds, str) or not 0 < len(self.kinds) <= _MOST_KINDS:
            raise InputError(f"kinds must list 1 to {_MOST_KINDS} kinds, not {self.kinds!r}")
        for kind in self.kinds:
            if kind not in KINDS[1:]:
                raise InputError(f"unknown fault kind {kind!r}; use {', '.join(KINDS[1:])}")
        check_number("healthy_share", self.healthy_share, most=1)
        check_number("pair_share", self.pair_share, most=1)
        check_number("latest_onset", self.latest_onset)
        check_number("longest_ramp", self.longest_ramp)
        if self.healthy_share + self.pair_share > 1:
            raise InputError(
                f"healthy_share {self.healthy_share} and pair_share {self.pair_share} "
                "add up to more than 1"
            )

    @property
    def record(self) -> Record:
        record = np.zeros(1, SAMPLER)[0]
        record["kinds"][: len(self.kinds)] = [KINDS.index(kind) for kind in self.kinds]
        record["kind_count"] = len(self.kinds)
        for name in ("healthy_share", "pair_share", "latest_onset", "longest_ramp"):
            record[name] = getattr(self, name)
        return record


@inlined
def draw_faults(tail: Record, sampler: Record, limit: float, stream: np.ndarray) -> None:
    """Give the vehicle no fault, one or two. `limit` is the largest angle of a jam."""
    chance = uniform(stream, 0.0, 1.0)
    has_first = chance >= sampler.healthy_share
    has_second = chance >= 1 - sampler.pair_share
    first = choice(stream, BLADES)
    second = (first + 1 + choice(stream, BLADES - 1)) % BLADES
    # Sound blades draw too, so that the rest of the episode does not depend on the faults.
    for blade in range(BLADES):
        kind = sampler.kinds[choice(stream, sampler.kind_count)]
        is_faulty = (has_first and blade == first) or (has_second and blade == second)
        draw_fault(tail, blade, kind if is_faulty else HEALTHY, limit, stream)
        tail.onset[blade] = uniform(stream, 0.0, sampler.latest_onset)
        ramp = uniform(stream, -sampler.longest_ramp, sampler.longest_ramp)
        tail.ramp[blade] = max(ramp, 0.0)
