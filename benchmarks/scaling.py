"""Time and peak memory of each command, at usual and large sizes: python benchmarks/scaling.py

Every row is a new process, timed from start to finish. Later rows use the runs of earlier ones.
"""

import sys
import tempfile
from pathlib import Path

from processes import Cost, auvdiag, cost_of

_TWIN = "train auto --healthy {0}/healthy --sensors {0}/sensors.toml --out twin-{0}"
COMMANDS = {
    "`--help`": "--help",
    "`train auto --healthy`, one hour": "train auto --healthy hour/healthy --out healthy",
    "The same, ten hours": "train auto --healthy ten-hours/healthy --out healthy-ten",
    "The same, one hour of 200 channels": "train auto --healthy wide/normal --out healthy-wide",
    "With `--sensors`, one hour": _TWIN.format("hour"),
    "With `--sensors`, ten hours": _TWIN.format("ten-hours"),
    "`train auto`, 1,000 labelled dives": "train auto --data dives-1000 --holdout 0.2 --out auto",
    "The same, 100 dives of 200 channels": "train auto --data wide-labelled --out auto-wide",
    "`train auto`, `xrudder-sea`": "train auto --data xrudder-sea --out blades",
    "`evaluate`, 200 of 1,000 dives": "evaluate auto --data dives-1000",
    "`diagnose`, 1,000 labelled dives": "diagnose auto dives-1000",
    "`diagnose`, one dive, healthy-only run": "diagnose healthy hour/trials",
    "`diagnose --report`, one dive, twin": "diagnose twin-hour hour/trials --report dive.html",
    "`diagnose --report`, ten hours, twin": "diagnose twin-hour ten-hours/healthy --report a.html",
    "`monitor`, a million rows": "monitor blades million.csv",
    "`inspect`, a million rows": "inspect million.csv",
    "`plot`, a million rows": "plot million.csv --out million.png",
}


def show(title: str, cost: Cost) -> None:
    print(f"| {title} | {cost.seconds:.1f} | {cost.gigabytes:.2f} |", flush=True)


def main(folder: Path) -> None:
    cost_of(
        [sys.executable, str(Path(__file__).resolve().with_name("inputs.py")), "scaling"], folder
    )
    print("| Work | Seconds | GB |\n|---|--:|--:|")
    for title, arguments in COMMANDS.items():
        show(title, auvdiag(arguments, folder))
    cold = auvdiag("diagnose twin-hour hour/trials", folder, NUMBA_CACHE_DIR=str(folder / "cache"))
    show("`diagnose`, one dive, twin, with nothing compiled yet", cold)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
