"""`diagnose` on a million rows against `pandas.read_csv`: python benchmarks/missions.py

Each is a new process, timed from start to finish. They take turns, and the median counts.
"""

import statistics
import sys
import tempfile
from pathlib import Path

from processes import AUVDIAG, auvdiag, cost_of

ROUNDS = 3
_LABELLED = "--channels roll,pitch,u,v,w,p,q,r,delta1,delta2,delta3,delta4"
TRAININGS = {
    "X-rudder physics": "--data xrudder-sea --dives 90",
    "Healthy logs only": "--healthy healthy",
    "Labelled dives": f"--data labelled {_LABELLED}",
    "A twin": "--healthy healthy --sensors sensors.toml",
}


def main(folder: Path) -> None:
    cost_of(
        [sys.executable, str(Path(__file__).resolve().with_name("inputs.py")), "missions"],
        folder,
    )
    auvdiag("simulate --dives 180 --out labelled", folder)
    commands = {
        "pandas.read_csv": [sys.executable, "-c", "import pandas; pandas.read_csv('million.csv')"]
    }
    for index, (title, training) in enumerate(TRAININGS.items()):
        auvdiag(f"train auto {training} --out run-{index}", folder)
        auvdiag(f"diagnose run-{index} minute.csv", folder)  # compiles what the run needs
        commands[title] = [AUVDIAG, "diagnose", f"run-{index}", "million.csv"]
    rounds = [
        {title: cost_of(own, folder) for title, own in commands.items()} for _ in range(ROUNDS)
    ]
    seconds = {
        title: statistics.median(costs[title].seconds for costs in rounds) for title in commands
    }
    print("| Run | Seconds | Against pandas | GB |\n|---|--:|--:|--:|")
    for title, own in seconds.items():
        ratio = own / seconds["pandas.read_csv"]
        print(f"| {title} | {own:.1f} | {ratio:.1f}× | {rounds[0][title].gigabytes:.2f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
