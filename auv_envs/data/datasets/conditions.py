"""Harder conditions to score a model under, each written as `KIND=VALUE[:CHANNEL,...]`."""

from dataclasses import replace

import numpy as np

from auv_envs.data.cases import Cases
from auv_envs.data.datasets.catalogue import load_dataset
from auv_envs.data.transforms.gaps import remove_at_random
from auv_envs.data.transforms.resampling import resample
from auv_envs.errors import InputError

FORMS = (
    "missing=RATE, bursts=RATE, rows=RATE, dead=any, dead=A,B, first=SECONDS, rate=HZ, data=DATA"
)


def under(condition: str, cases: Cases, seed: int = 0) -> Cases:
    """The cases with gaps, cut short or sampled more slowly, or another data set's test part."""
    kind, _, value = condition.partition("=")
    schema, rate = cases.schema, cases.schema.rate or 1.0
    if kind == "data":
        dataset = load_dataset(value, vehicle=schema.vehicle, schema=schema.logged)
        return dataset.test if dataset.has_test else dataset.train
    if kind == "dead":
        generator, X = np.random.default_rng(seed), [case.copy() for case in cases.X]
        for case in X:
            is_any = value == "any"
            case[generator.integers(len(case)) if is_any else _named(value, cases)] = np.nan
        return replace(cases, X=X)
    text, _, names = value.partition(":")
    try:
        amount = float(text)
    except ValueError:
        amount = np.nan
    if kind in ("missing", "bursts", "rows") and not np.isnan(amount):
        pattern, channels = kind.replace("missing", "cells"), _named(names, cases) or None
        return replace(cases, X=remove_at_random(cases.X, amount, channels, seed, pattern))
    if kind == "first" and 0 < amount < np.inf:
        return replace(cases, X=[case[:, : max(round(amount * rate), 1)] for case in cases.X])
    if kind == "rate" and 0 < amount <= rate and cases.X[0].shape[1] > rate / amount + 1:
        kept = (np.arange(0, case.shape[1], rate / amount).astype(int) for case in cases.X)
        pairs = zip(cases.X, kept, strict=True)
        X = [resample(case[:, at], at / rate, rate, schema.periods) for case, at in pairs]
        return replace(cases, X=X)
    raise InputError(f"cannot score these cases under {condition!r}; the forms are {FORMS}")


def _named(names: str, cases: Cases) -> list[int]:
    return cases.schema.indices(name.strip() for name in names.split(",") if name.strip())
