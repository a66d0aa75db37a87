"""Logs as people really save them give the clean file's values, or a message."""

import re

import numpy as np
import pandas as pd
import pytest
from conftest import tones, write_dives
from hypothesis import given, settings
from hypothesis import strategies as st

from auv_envs import InputError
from auv_envs.data import Schema, load_dataset, read_log, write_log
from auv_envs.data.readers import csv_table
from auv_envs.data.readers.schema_detection import infer_schema
from auv_envs.data.schema import HAIZHE

SCHEMA = Schema(("depth", "w_yaw", "yaw"), rate=10.0, angles=("yaw",), degrees=True)
TIMES = np.arange(30) / 10
VALUES = np.stack([1.5 + TIMES, -0.25 * TIMES, (170 + 10 * TIMES + 180) % 360 - 180]).round(3)
VALUES[1, 7] = np.nan
FRAME = pd.DataFrame({"time": TIMES, **dict(zip(SCHEMA.channels, VALUES, strict=True))})
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CLEAN.split("\n", 1)
DATES = pd.Timestamp("2024-02-01 23:59:58.5") + pd.to_timedelta(np.arange(30) * 100, "ms")


def with_times(times):
    return FRAME.assign(time=times).to_csv(index=False)


FORMS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows code page": f"time,depth,w_yaw (°/s),yaw (°)\n{BODY}".encode("cp1252"),
    "typographic minus": CLEAN.replace(",-", ",−"),
    "other case and spaces": f" Time , DEPTH [m],W Yaw,Yaw\n{BODY}",
    "other order": FRAME.iloc[:, ::-1].to_csv(index=False),
    "extra columns": FRAME.assign(remark="ok, fine", volts=12).to_csv(),
    "title": f"Dive 7, harbour, calm, cold, dull, wet\nExported,2024\n\n{CLEAN}",
    "padded title": f"Dive log,,,\n,,,\n{CLEAN}",
    "units row": f"{HEADER}\ns,m,deg/s,deg\n{BODY}",
    "trailing commas": CLEAN.replace("\n", ",,\n"),
    "blank rows": CLEAN.replace("\n1.0,", "\n\n,,,\n1.0,") + "\n\n",
    "last line cut short": CLEAN + "3.0,4.",
    **{f"gap as {gap}": FRAME.to_csv(index=False, na_rep=gap) for gap in ("NaN", "NA", "null")},
    "epoch seconds": with_times(1.7e9 + TIMES),
    "epoch nanoseconds": with_times(1_700_000_000 * 10**9 + np.arange(30) * 10**8),
    "milliseconds by name": with_times(1000 * TIMES).replace("time", "Time_ms"),
    "minutes in brackets": with_times(TIMES / 60).replace("time", "elapsed (min)"),
    "milliseconds in the units row": with_times(1000 * TIMES).replace("\n", "\nms,m,-,deg\n", 1),
    "ISO dates": with_times([date.isoformat() + "Z" for date in DATES]),
    "European dates": with_times(DATES.strftime("%d.%m.%Y %H:%M:%S.%f")),
    "American dates": with_times(DATES.strftime("%m/%d/%Y %I:%M:%S.%f %p")),
    "HHMMSS": with_times(DATES.strftime("%H%M%S")),
    "no time": FRAME.drop(columns="time").to_csv(index=False),
}


def saved(folder, content):
    path = folder / "plongée 潜.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_values(form, tmp_path):
    np.testing.assert_array_equal(read_log(saved(tmp_path, FORMS[form]), SCHEMA), VALUES)


FAULTS = {
    "has no column w_yaw": CLEAN.replace("w_yaw", "spin"),
    "2 columns are named time": FRAME.assign(again=TIMES).to_csv().replace("again", "time"),
    "2 columns are named depth": CLEAN.replace("w_yaw", "depth"),
    "line 5, column depth: 'ERR' is not a number": CLEAN.replace("0.3,1.8,", "0.3,ERR,"),
    "line 5, column depth: 'inf' is infinite": CLEAN.replace("0.3,1.8,", "0.3,inf,"),
    "line 5, column depth: '1.800' is not a": FORMS["semicolons and decimal commas"].replace(
        "0,3;1,8;", "0,3;1.800;"
    ),
    "Expected 4 fields in line 5": CLEAN.replace("0.3,1.8,", "0.3,1,8,"),
    "split the log where its clock starts again": CLEAN + BODY + BODY,
    "give time in seconds": with_times(TIMES / 3600),
    "line 2, column time: 'noon' is no time": with_times("noon"),
    "line 2, column depth: '1,001.5' is not a number, as it groups": FRAME.assign(
        depth=(1000 + FRAME["depth"]).map("{:,}".format)
    ).to_csv(index=False),
    "has no header": BODY,
    "holds no rows": HEADER,
    "no rows": "",
    "not a text file": bytes(range(256)) * 9,
}


@pytest.mark.parametrize("message", FAULTS)
def test_each_fault_is_named_with_its_file(message, tmp_path):
    with pytest.raises(InputError, match=rf"潜\.csv: .*{re.escape(message)}"):
        read_log(saved(tmp_path, FAULTS[message]), SCHEMA)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    path = tmp_path / "huge.csv"
    with path.open("wb") as file:
        file.truncate(csv_table.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 500 MB"):
        read_log(path, SCHEMA)


def test_other_and_uneven_rates_are_resampled(tmp_path):
    for times in (
        np.arange(16) / 5,
        np.arange(151) / 50,
        [0, *(TIMES[1:] + 0.03 * np.sin(TIMES[1:] * 40)), 3],
    ):
        times = np.array(times)
        frame = pd.DataFrame(
            {
                "time": times,
                "depth": 1.5 + times,
                "w_yaw": 0,
                "yaw": (350.5 + 10 * times) % 360 - 180,
            }
        )
        log = read_log(saved(tmp_path, frame.to_csv(index=False)), SCHEMA)
        np.testing.assert_allclose(log[[0, 2], :30], VALUES[[0, 2]] + [[0], [0.5]], atol=0.03)


@pytest.mark.parametrize("clock", [TIMES, (DATES + pd.Timedelta("0.5s")).strftime("%H%M%S")])
def test_a_hole_in_time_is_missing_data(clock, tmp_path):
    log = read_log(
        saved(tmp_path, FRAME.assign(time=clock).drop(range(10, 20)).to_csv(index=False)), SCHEMA
    )
    np.testing.assert_array_equal(log, np.where((TIMES >= 1) & (TIMES < 2), np.nan, VALUES))


def test_a_simulated_log_comes_back_exactly_and_degrees_are_caught(dives, tmp_path):
    path = tmp_path / "dive.csv"
    write_log(path, dives.X[0], dives.schema)
    assert infer_schema(path) == dives.schema
    np.testing.assert_array_equal(read_log(path, dives.schema).astype("f4"), dives.X[0])
    for columns in (["roll"], ["yaw"], ["delta1", "delta2", "delta3", "delta4"]):
        log = dives.X[0].copy()
        log[dives.schema.indices(columns)] *= 180 / np.pi
        write_log(path, log, dives.schema)
        with pytest.raises(InputError, match=f"{columns[0]}.* degrees"):
            read_log(path, dives.schema)


pieces = st.sampled_from(
    [
        *"\n\r,;\t\"' #.-:\0",
        "time",
        "depth",
        "w_yaw",
        "yaw",
        "1",
        "0",
        "e9",
        "nan",
        "2024-01-01",
        "°",
    ]
)
splices = st.tuples(st.integers(0, len(CLEAN)), st.integers(0, 300), st.lists(pieces, max_size=12))


@settings(max_examples=200)
@given(
    st.binary(max_size=200)
    | splices.map(lambda s: CLEAN[: s[0]] + "".join(s[2]) + CLEAN[s[0] + s[1] :])
    | st.lists(pieces).map("".join)
)
def test_any_bytes_give_a_table_or_our_error(tmp_path_factory, content):
    path = saved(tmp_path_factory.getbasetemp(), content)
    for schema in (lambda: SCHEMA, lambda: infer_schema(path)):
        try:
            log = read_log(path, schema())
        except InputError:
            continue
        assert log.size
        assert not np.isinf(log).any()


def test_the_full_downloads_layout_is_found_from_any_level(tmp_path):
    root = tmp_path / "download"
    write_dives(root / "Dataset/train", *tones(3))
    write_dives(root / "Dataset/test", *tones(1, seed=1))
    (root / "Dataset.rar").touch()
    (root / "__MACOSX/Dataset").mkdir(parents=True)
    for stray in (
        "__MACOSX/Dataset/x.csv",
        "Dataset/train/.DS_Store",
        "Dataset/train/fast/._00.csv",
    ):
        (root / stray).write_bytes(b"\0\5\26\7")
    for level in (root, root / "Dataset"):
        assert (len(load_dataset(level).train), len(load_dataset(level).test)) == (9, 3)
    half = load_dataset(root / "Dataset/test")
    assert (len(half.train), half.has_test) == (3, False)


def test_an_archive_and_a_dive_with_two_labels_are_named(tone_folder, tmp_path):
    (tmp_path / "packed").mkdir()
    (tmp_path / "packed/Dataset.rar").touch()
    with pytest.raises(InputError, match=r"Dataset\.rar is an archive"):
        load_dataset(tmp_path / "packed")
    (tone_folder / "slow/x.csv").write_bytes((tone_folder / "fast/00.csv").read_bytes())
    with pytest.raises(InputError, match="one dive with two labels"):
        _ = load_dataset(tone_folder).train


def test_real_dives_read_as_pandas_reads_them(haizhe):
    cases = load_dataset(haizhe).train
    assert cases.schema == HAIZHE
    for name, dive in zip(cases.names, cases.X, strict=True):
        np.testing.assert_array_equal(dive.T, pd.read_csv(name)[list(HAIZHE.channels)])
