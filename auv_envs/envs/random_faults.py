"""How an episode's faults are drawn."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auv_envs.compiled.jit import Record, inlined
from auv_envs.compiled.randomness import choice, uniform
from auv_envs.envs.options import check_number
from auv_envs.errors import InputError
from auv_envs.vehicle.description import BLADES
from auv_envs.vehicle.faults import (
    HEALTHY,
    KINDS,
    SYSTEM_LABELS,
    clear_systems,
    draw_fault,
    draw_system_fault,
)

BLADE_KINDS = KINDS[1:]
_ALL_KINDS = (*KINDS, *SYSTEM_LABELS)
_FIRST_SYSTEM_KIND = len(KINDS)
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
            They are `loss`, `offset`, `jam` and `detachment` of a blade, `thrust-loss`,
            `buoyancy-loss`, `sensor-depth` (a drift), `sensor-velocity` (a wrong scale), and
            `sensor-attitude` and `sensor-rates` (one frozen channel).
        healthy_share: The share of episodes with no fault.
        pair_share: The share of episodes with two faults.
        latest_onset: Faults begin at a uniform time up to this, in seconds.
        longest_ramp: Half of the faults are abrupt. The others grow for up to this, in seconds.
    """

    kinds: Sequence[str] = BLADE_KINDS
    healthy_share: float = 0.2
    pair_share: float = 0.1
    latest_onset: float = 30.0
    longest_ramp: float = 10.0

    def __post_init__(self) -> None:
        if isinstance(self.kinds, str):
            object.__setattr__(self, "kinds", (self.kinds,))
        if not 0 < len(self.kinds) <= _MOST_KINDS:
            raise InputError(f"kinds must list 1 to {_MOST_KINDS} kinds, not {self.kinds!r}")
        for kind in self.kinds:
            if kind not in _ALL_KINDS[1:]:
                raise InputError(f"unknown fault kind {kind!r}; use {', '.join(_ALL_KINDS[1:])}")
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
        record["kinds"][: len(self.kinds)] = [_ALL_KINDS.index(kind) for kind in self.kinds]
        record["kind_count"] = len(self.kinds)
        for name in ("healthy_share", "pair_share", "latest_onset", "longest_ramp"):
            record[name] = getattr(self, name)
        return record


@inlined
def set_faults(sim: Record, settings: Record, c: Record, largest_jam: float) -> None:
    """Give a vehicle the faults of its next episode: drawn ones, or those that were given."""
    # Drawn even where they are then replaced, so that a seed's mission does not depend on them.
    _draw_faults(sim, settings.sampler, c, largest_jam)
    if not settings.draws_faults:
        sim.tail = settings.tail
        sim.systems = settings.systems


@inlined
def _draw_faults(sim: Record, sampler: Record, c: Record, largest_jam: float) -> None:
    """Each blade has a slot for a fault, and a fault of another part takes one of those slots."""
    stream = sim.scenario_stream
    chance = uniform(stream, 0.0, 1.0)
    has_first = chance >= sampler.healthy_share
    has_second = chance >= 1 - sampler.pair_share
    first = choice(stream, BLADES)
    second = (first + 1 + choice(stream, BLADES - 1)) % BLADES
    clear_systems(sim.systems)
    for slot in range(BLADES):
        kind = sampler.kinds[choice(stream, sampler.kind_count)]
        if not ((has_first and slot == first) or (has_second and slot == second)):
            kind = HEALTHY
        is_system = kind >= _FIRST_SYSTEM_KIND
        draw_fault(sim.tail, slot, HEALTHY if is_system else kind, largest_jam, stream)
        onset = uniform(stream, 0.0, sampler.latest_onset)
        ramp = max(uniform(stream, -sampler.longest_ramp, sampler.longest_ramp), 0.0)
        sim.tail.onset[slot] = onset
        sim.tail.ramp[slot] = ramp
        if is_system:
            draw_system_fault(sim.systems, kind - _FIRST_SYSTEM_KIND, c, onset, stream)
            for part in range(len(sim.systems.kind)):
                if sim.systems.onset[part] == onset:
                    sim.systems.ramp[part] = ramp
