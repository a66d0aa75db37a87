"""Prints a section of agents/baselines.toml: python benchmarks/tune_baselines.py ID NAME"""

import sys

import tomli_w

from agents import baselines
from auv_envs import Vehicle


def main(env_id: str, name: str) -> None:
    """Tune `tuned-pid` and store it first: `oracle` starts from its gains."""
    remus = Vehicle.load()
    if name == "tuned-pid":
        start = baselines.own_gains(remus)
        evaluations = baselines.TUNING_EVALUATIONS
    else:
        start = baselines.first_values(name, baselines.tuned_gains(env_id, remus))
        evaluations = baselines.RETUNING_EVALUATIONS
    print(tomli_w.dumps({env_id: {name: baselines.tune(name, env_id, {}, start, evaluations)}}))


if __name__ == "__main__":
    main(*sys.argv[1:])
