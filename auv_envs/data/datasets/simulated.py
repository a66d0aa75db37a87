"""The simulated data sets. Their definitions are fixed: published figures depend on them."""

import functools
import math

import numpy as np

from auv_envs.data.cases import Cases
from auv_envs.data.datasets.dataset import Dataset
from auv_envs.data.schema import residual_schema, xrudder_schema
from auv_envs.data.transforms.residuals import from_log
from auv_envs.errors import InputError
from auv_envs.vehicle.description import Vehicle
from auv_envs.vehicle.faults import CLASSES, KINDS, TAIL, Fault, tail_with
from auv_envs.vehicle.labels import parse_blade_label
from auv_envs.vehicle.missions import draw_faults, fly
from auv_envs.vehicle.sea import AT_SEA, CALM, SHIFTED, Sea

_FAULTS = [fault for label in CLASSES if (fault := parse_blade_label(label))]
TRAINING_DIVES = 3600
TEST_DIVES = 900
MAX_DIVES = 50_000  # 3.4 GB of logs

PAPER_LEGS = np.array([[20, math.radians(90)], [12, math.radians(-30)], [18, math.radians(60)]])
PAPER_ALPHA = 0.5
PAPER_BETA = math.radians(5)

# Every purpose has seeds of its own, so no dive serves two.
_STREAMS = ("train", "test", "shifted", "export", "missions")


def _seeds(purpose: str, seed: int, dives: int) -> np.ndarray:
    """Two words a dive, for its fault and its mission. More dives leave the first unchanged."""
    if not 1 <= dives <= MAX_DIVES:
        raise InputError(f"the number of dives must be 1 to {MAX_DIVES:,}, not {dives:,}")
    sequence = np.random.SeedSequence([_STREAMS.index(purpose), seed])
    return sequence.generate_state(2 * dives, np.uint64).reshape(dives, 2)


def _labelled(logs: np.ndarray, vehicle: Vehicle) -> Cases:
    turns = [divmod(index, len(CLASSES)) for index in range(len(logs))]
    labels = [CLASSES[label] for _, label in turns]
    names = [f"{CLASSES[label]}_{number}" for number, label in turns]
    return Cases.of_dives(logs, labels, xrudder_schema(vehicle), names)


def sea_dives(vehicle: Vehicle, sea: Sea, dives: int, purpose: str, seed: int = 0) -> Cases:
    """Dives with random missions and severities; the classes take turns."""
    seeds = _seeds(purpose, seed, dives)
    kinds = np.resize([0, *(KINDS.index(kind) for kind, _ in _FAULTS)], dives)
    blades = np.resize([0, *(blade - 1 for _, blade in _FAULTS)], dives)
    tails = np.zeros(dives, TAIL)
    draw_faults(tails, kinds, blades, vehicle.record.limit, seeds[:, :1].copy())
    return _labelled(fly(vehicle, sea, tails, seeds[:, 1]), vehicle)


def paper_dives(vehicle: Vehicle, missions: int | None = None) -> Cases:
    """The paper's nine conditions without noise: on its mission, or on so many random ones each."""
    faults = [
        Fault(kind, blade, alpha=PAPER_ALPHA)
        if kind == "loss"
        else Fault(kind, blade, beta=PAPER_BETA)
        for kind, blade in _FAULTS
    ]
    one_round = [tail_with(fault) for fault in (None, *faults)]
    tails = np.array(one_round * (missions or 1))
    seeds = _seeds("missions", 0, len(tails))[:, 1]
    legs = None if missions else PAPER_LEGS
    return _labelled(fly(vehicle, CALM, tails, seeds, legs), vehicle)


def residual_samples(dives: Cases, every: int = 1) -> Cases:
    """Each dive cut into cases of one residual sample."""
    assert dives.schema.vehicle is not None
    schema = residual_schema(dives.schema.vehicle)
    series = [from_log(log, schema)[:, ::every] for log in dives.X]
    source = np.repeat(np.arange(len(dives)), [part.shape[1] for part in series])
    return Cases(
        np.concatenate(series, axis=1).T[:, :, None],
        dives.y[source],
        schema,
        dives.dives[source],
        dives.names[source],
    )


def xrudder_paper(vehicle: Vehicle) -> Dataset:
    """The paper's split, 9:1 by sample: a test sample's neighbours in time are trained on."""
    samples = residual_samples(paper_dives(vehicle))
    order = np.random.default_rng(0).permutation(len(samples))
    test, train = np.split(order, [len(samples) // 10])
    parts = (functools.partial(samples.take, part) for part in (train, test))
    return Dataset("xrudder-paper", CLASSES, *parts, shares_dives=True)


def xrudder_sea(vehicle: Vehicle, dives: int | None = None) -> Dataset:
    """3,600 training and 900 test dives; `dives` sets the total, split 4:1 in whole rounds."""
    training, test = TRAINING_DIVES, TEST_DIVES
    if dives is not None:
        if dives < 2 * len(CLASSES):
            raise InputError(f"xrudder-sea needs at least {2 * len(CLASSES)} dives, not {dives}")
        test = len(CLASSES) * max(1, round(dives / 5 / len(CLASSES)))
        training = dives - test
    return Dataset(
        "xrudder-sea",
        CLASSES,
        functools.partial(sea_dives, vehicle, AT_SEA, training, "train"),
        functools.partial(sea_dives, vehicle, AT_SEA, test, "test"),
    )


def xrudder_shifted(vehicle: Vehicle, dives: int | None = None) -> Dataset:
    """A test set only: twice the noise and mismatch of `xrudder-sea`, and more buoyancy."""
    count = TEST_DIVES if dives is None else dives
    test = functools.partial(sea_dives, vehicle, SHIFTED, count, "shifted")
    return Dataset("xrudder-shifted", CLASSES, None, test)


def fresh_dives(name: str, vehicle: Vehicle, dives: int, seed: int) -> Cases:
    """Logs to write out. At sea they are in neither part of any data set."""
    if name == "xrudder-paper":
        return paper_dives(vehicle).take(np.arange(min(dives, len(CLASSES))))
    seas = {"xrudder-sea": AT_SEA, "xrudder-shifted": SHIFTED}
    if name not in seas:
        raise InputError(f"cannot simulate {name!r}; use xrudder-paper, {', '.join(seas)}")
    return sea_dives(vehicle, seas[name], dives, "export", seed)
