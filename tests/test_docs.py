"""The commands and the Python of the README and the guides run, at reduced size."""

import re
import shlex
from pathlib import Path

import pytest
from stable_baselines3 import DQN, PPO

from agents.learners import Learner
from auv_envs.data.datasets import questions, simulated
from auv_envs.evaluation import Diagnoser

ROOT = Path(__file__).parents[1]
# The other pages show how figures were measured, or need a cluster.
NOT_RUN = {"architecture", "commands", "glossary", "performance", "python", "results", "rl-results"}
GUIDES = ["README.md"] + [
    f"docs/{page.name}" for page in sorted(ROOT.glob("docs/*.md")) if page.stem not in NOT_RUN
]
SMALL = {"steps": 600, "n_envs": 8, "updates": 5, "max_updates": 5, "max_rows": 200}


def shrunk(method):
    def small(self, *arguments, **options):
        self.set_params(**{key: SMALL[key] for key in SMALL.keys() & self.get_params().keys()})
        return method(self, *arguments, **options)

    return small


@pytest.fixture
def reduced(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # the patches reach no other process
    monkeypatch.setattr(Diagnoser, "fit", shrunk(Diagnoser.fit))
    monkeypatch.setattr(Learner, "learn", shrunk(Learner.learn))
    monkeypatch.setattr("agents.progress.CHECKPOINTS", 1)
    monkeypatch.setattr("auv_envs.data.datasets.splits.SEEDS", 1)
    monkeypatch.setattr("auv_envs.data.datasets.splits.FOLD_REPEATS", 1)
    monkeypatch.setattr("auv_envs.envs.probing.transit.DEADLINE", 5.0)
    monkeypatch.setattr(simulated, "TRAINING_DIVES", 27)
    monkeypatch.setattr(simulated, "TEST_DIVES", 9)
    for algorithm in (DQN, PPO):
        learn = algorithm.learn
        monkeypatch.setattr(algorithm, "learn", lambda s, _, *a, f=learn, **k: f(s, 200, *a, **k))
    yield
    questions._simulated.cache_clear()


@pytest.mark.parametrize("page", GUIDES)
def test_the_examples_run(page, cli, reduced):
    blocks = re.findall(r"```(sh|python)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    names, count = {"__name__": __name__}, 0
    for language, text in blocks:
        if language == "python":
            exec(text, names)
            count += 1
        for line in text.replace("\\\n", " ").splitlines() if language == "sh" else []:
            if line.startswith("auvdiag "):
                command, _, target = line.partition(" > ")
                output = cli(*shlex.split(command, comments=True)[1:])
                if target:
                    Path(target.split()[0]).write_text(output, "utf-8")
                count += 1
    assert count >= 1


def test_every_link_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
