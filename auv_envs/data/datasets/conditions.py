"""Harder conditions to score a model under, each written as `KIND=VALUE[:CHANNEL,...]`."""

import math
from dataclasses import replace

import numpy as np

from auv_envs.data.cases import Cases
from auv_envs.data.datasets.catalogue import load_dataset
from auv_envs.data.datasets.splits import scored_part
from auv_envs.data.transforms.gaps import remove_at_random
from auv_envs.data.transforms.resampling import resample
from auv_envs.errors import InputError

_FORMS = (
    "missing=RATE, bursts=RATE, rows=RATE, dead=any, dead=A,B, first=SECONDS, shift=SECONDS, "
    "rate=HZ, data=DATA"
)
_GAP_PATTERNS = {"missing": "cells", "bursts": "bursts", "rows": "rows"}


def under(condition: str, cases: Cases, seed: int = 0) -> Cases:
    """The cases with gaps, cut at either end or sampled more slowly, or another data set's."""
    kind, _, value = condition.partition("=")
    if kind == "data":
        dataset = load_dataset(value, vehicle=cases.schema.vehicle, schema=cases.schema.logged)
        return scored_part(dataset)
    if kind == "dead":
        return _with_dead_channels(cases, value, seed)
    text, _, names = value.partition(":")
    try:
        amount = float(text)
    except ValueError:
        amount = math.nan
    rate = cases.schema.rate or 1.0
    shortest = min(case.shape[1] for case in cases.X)
    if kind in _GAP_PATTERNS and not math.isnan(amount):
        channels = _indices(names, cases) or None
        X = remove_at_random(cases.X, amount, channels, seed, _GAP_PATTERNS[kind])
        return replace(cases, X=X)
    if kind == "first" and 0 < amount < math.inf:
        return _cut(cases, 0, max(round(amount * rate), 1))
    if kind == "shift" and 0 <= amount < math.inf:
        if round(amount * rate) >= shortest:
            raise InputError(f"{condition} leaves nothing of a case of {shortest / rate:g} s")
        return _cut(cases, round(amount * rate), max(case.shape[1] for case in cases.X))
    if kind == "rate" and 0 < amount <= rate and shortest > rate / amount + 1:
        return _sampled_at(cases, amount)
    raise InputError(f"cannot score these cases under {condition!r}; the forms are {_FORMS}")


def _indices(names: str, cases: Cases) -> list[int]:
    return cases.schema.indices(name.strip() for name in names.split(",") if name.strip())


def _with_dead_channels(cases: Cases, names: str, seed: int) -> Cases:
    generator = np.random.default_rng(seed)
    X = [case.copy() for case in cases.X]
    for case in X:
        dead = generator.integers(len(case)) if names == "any" else _indices(names, cases)
        case[dead] = np.nan
    return replace(cases, X=X)


def _cut(cases: Cases, first: int, end: int) -> Cases:
    """The rows from `first` up to `end` of each case, with its labelled stretches cut alike."""
    X = [case[:, first:end] for case in cases.X]
    if cases.spans is None:
        return replace(cases, X=X)
    spans = []
    for own in cases.spans:
        kept = [(start, stop, label) for start, stop, label in own if start < end and stop > first]
        spans.append(
            [(max(start - first, 0), min(stop, end) - first, label) for start, stop, label in kept]
        )
    return replace(cases, X=X, spans=spans)


def _sampled_at(cases: Cases, slower_rate: float) -> Cases:
    """What the reader would make of the same dives, had they been logged at that rate."""
    rate, X = cases.schema.rate or 1.0, []
    for case in cases.X:
        kept = np.arange(0, case.shape[1], rate / slower_rate).astype(int)
        X.append(resample(case[:, kept], kept / rate, rate, cases.schema.periods))
    return replace(cases, X=X)
