"""Prints a section of agents/baselines.toml: python benchmarks/tune_baselines.py ID NAME"""

import sys

import tomli_w

from agents.baselines import TUNING_EVALUATIONS, tune, untuned_values
from auv_envs import Vehicle


def main(env_id: str, name: str) -> None:
    values = tune(name, env_id, {}, untuned_values(name, Vehicle.load()), TUNING_EVALUATIONS)
    print(tomli_w.dumps({env_id: {name: values}}))


if __name__ == "__main__":
    main(*sys.argv[1:])
