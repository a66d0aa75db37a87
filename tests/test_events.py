"""Event scores, against cases that were counted by hand."""

import numpy as np
import pandas as pd
import pytest
from conftest import TONE_SCHEMA

from auv_envs.data import Cases, write_log
from auv_envs.evaluation import Alarm, EventScores


def scores(alarms, spans):
    logs = np.zeros((len(spans), 3, 3600))  # six minutes each
    names = np.arange(len(spans)).astype(str)
    cases = Cases(logs, names, TONE_SCHEMA, names, names, spans=spans)
    raised = [[Alarm(time, time, label) for time, label in own] for own in alarms]
    return EventScores.of(raised, cases).to_dict()


def test_alarms_are_false_before_the_onset_and_catch_after_it():
    leak = [(0, 1800, "normal"), (1800, 3600, "leak")]
    alarms = [
        [(179.6, "leak")],  # within half a second before the onset
        [(179.4, "leak")],  # too early, so false, and the fault is missed
        [(184, "abnormal"), (190, "leak")],
        [(182, "jam"), (183, "leak")],  # caught, but the first name is wrong
        [(10, "leak"), (20, "unknown")],
    ]
    result = scores(alarms, [leak] * 4 + [[(0, 3600, "normal")]])
    counts = ("faults", "caught", "named", "false_alarms", "logs_with_false_alarm", "logs")
    assert [result[key] for key in counts] == [4, 3, 2, 3, 2, 5]
    assert (result["median_delay"], result["median_naming_delay"]) == (2, 5)
    assert result["false_alarms_per_hour"] == pytest.approx(3 / (18 / 60))


def test_one_alarm_catches_only_one_of_two_faults():
    spans = [[(0, 600, "leak"), (600, 1200, "normal"), (1200, 3600, "jam")]]
    result = scores([[(130, "jam")]], spans)
    assert [result["per_class"][label]["caught"] for label in ("leak", "jam")] == [0, 1]
    assert result["false_alarms_per_hour"] is None


@pytest.fixture
def leaks(tmp_path):
    """Ten logs of 90 s. In eight, channel b steps up part-way."""
    generator, rows = np.random.default_rng(0), []
    for index in range(10):
        log, onset = generator.normal(0, 1, (3, 900)), 40 + 2 * index
        if index < 8:
            log[1, 10 * onset :] += 5
        write_log(tmp_path / f"{index}.csv", log, TONE_SCHEMA)
        rows.append(
            (f"{index}.csv", "leak", onset) if index < 8 else (f"{index}.csv", "normal", None)
        )
    pd.DataFrame(rows, columns=["file", "label", "start"]).to_csv(tmp_path / "labels.csv")
    return tmp_path / "labels.csv"


@pytest.mark.parametrize("option", ["--data", "--healthy"])
def test_labels_with_onsets_get_event_scores(cli, leaks, option):
    command = "compare auto --folds 2 --workers 1 --under first=30 --json".split()
    (row,) = cli(*command, option, leaks)
    assert (row["faults"], row["caught"], row["false_alarms"]) == (8, 8, 0)
    assert row["named"] == (8 if option == "--data" else 0)
    assert row["under"]["first=30"]["faults"] == 0
    assert "accuracy" not in row


def test_evaluate_scores_the_logs_that_were_held_out(cli, leaks):
    (trained,) = cli("train", "auto", "--data", leaks, "--holdout", 0.3, "--out", "run", "--json")
    (scored,) = cli("evaluate", "run", "--data", leaks, "--json")
    assert scored["logs"] == trained["logs"] == 3
    assert scored["caught"] == trained["caught"] == 2
    assert "False alarms: 0 in" in cli("evaluate", "run", "--data", leaks)
