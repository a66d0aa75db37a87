"""Reading a million rows, against `pandas.read_csv`: python benchmarks/reading.py

Each reading runs in a process of its own, and is timed with and without its imports.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

ROWS, CHANNELS, RATE = 1_000_000, 14, 20
REPEATS = 2
# Each reader's imports, and its call.
READERS = {
    "auvdiag": (
        "import pyarrow.csv; from auv_envs.data import Schema, read_log",
        f"read_log(path, Schema([f'c{{index}}' for index in range({CHANNELS})], {RATE}))",
    ),
    "pandas": ("import pandas", "pandas.read_csv(path)"),
}
PROGRAM = """
import time
path = {path!r}
{imports}
wall, cpu = time.perf_counter(), time.process_time()
{call}
print(time.process_time(), time.perf_counter() - wall, time.process_time() - cpu)
"""


def clocks() -> dict[str, pa.Array]:
    rows = np.arange(ROWS)
    jitter = np.random.default_rng(0).uniform(0, 0.008, ROWS)
    dates = np.datetime64("2024-03-01", "ms") + rows * (1000 // RATE)
    return {
        "even seconds": pa.array(rows / RATE),
        "epoch with jitter": pa.array((1.7e9 + rows / RATE + jitter).round(3)),
        "ISO dates": pa.array(dates).cast(pa.string()),
    }


def cost(imports: str, call: str, path: Path) -> list[float]:
    """The wall and CPU seconds of a process, and then those of its call alone."""
    program = PROGRAM.format(path=str(path), imports=imports, call=call)
    start = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    return [time.perf_counter() - start, *map(float, printed.split())]


def main() -> None:
    values = np.random.default_rng(0).normal(size=(CHANNELS, ROWS)).round(7)
    columns = {f"c{index}": column for index, column in enumerate(values)}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "log.csv"
        for name, clock in clocks().items():
            options = pyarrow.csv.WriteOptions(quoting_style="none")
            pyarrow.csv.write_csv(pa.table({"time": clock, **columns}), path, options)
            for reader, (imports, call) in READERS.items():
                best = np.min([cost(imports, call, path) for _ in range(REPEATS)], axis=0)
                wall, cpu, call_wall, call_cpu = best
                print(
                    f"{name:18} {reader:8} {wall:.2f} s, {cpu:.2f} s of CPU; "
                    f"without imports {call_wall:.2f} s, {call_cpu:.2f} s of CPU"
                )


if __name__ == "__main__":
    main()
