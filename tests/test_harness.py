"""Splits, comparisons, events and reports."""

import csv
import shutil

import numpy as np
import pytest
from conftest import TONE_SCHEMA, tones, write_dives
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.naive_bayes import GaussianNB
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from auv_envs import InputError
from auv_envs.data import Dataset, load_dataset
from auv_envs.data.datasets.splits import splits_of
from auv_envs.evaluation import Entrant, Run, compare, comparison, evaluate, make_model, train
from auv_envs.evaluation.reports.summaries import comparison_report
from classifiers import SklearnRows

QUICK = {
    "dqn-d": {"steps": 3000, "n_envs": 4, "batch_size": 16},
    "ppo": {"steps": 3000, "n_envs": 4, "batch_size": 64},
    "bp-128": {"updates": 30},
    "mc-fcnn": {"epochs": 10, "length": 40},
    "svm-rbf": {},
    "first-row": {"n_estimators": 5},
}


def test_folds_are_the_fixed_protocol(tone_folder):
    paths = sorted(str(path) for path in tone_folder.glob("*/*.csv"))
    scheme = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0)
    expected = [test for _, test in scheme.split(paths, [path.split("/")[-2] for path in paths])]
    actual = [split.test.names.tolist() for split in splits_of(load_dataset(tone_folder))]
    assert actual == [[paths[index] for index in test] for test in expected]


def test_no_dive_crosses_a_split_even_as_a_copy(tone_folder, tmp_path):
    shutil.copy(tone_folder / "fast/00.csv", tone_folder / "fast/copy.csv")
    halves = write_dives(tmp_path / "Dataset/test", *tones(2, seed=1)).parent
    shutil.copytree(tone_folder, halves / "train")
    shutil.copy(halves / "test/fast/00.csv", halves / "train/fast/leaked.csv")
    for data in (
        load_dataset(tone_folder),
        load_dataset(halves),
        load_dataset("xrudder-sea", dives=45),
    ):
        for split in splits_of(data):
            values = [{dive.tobytes() for dive in part.X} for part in (split.train, split.test)]
            assert not values[0] & values[1]
    assert (len(load_dataset(halves).train), len(load_dataset(halves).test)) == (18, 6)


@pytest.mark.parametrize("name", QUICK)
def test_nothing_about_a_test_dive_reaches_the_model(name, tmp_path):
    (X, y), (X_test, y_test) = tones(), tones(seed=1)
    alone = make_model(name, schema=TONE_SCHEMA, **QUICK[name]).fit(X, y)
    strange = Dataset.from_arrays(X, y, 1000 * X_test + 7, y_test[::-1], TONE_SCHEMA)
    watched = train(name, strange, tmp_path, parameters=QUICK[name]).model
    assert watched.arrays_.keys() == alone.arrays_.keys()
    for key, values in alone.arrays_.items():
        np.testing.assert_array_equal(watched.arrays_[key], values)


@pytest.mark.parametrize(
    ("name", "tags"),
    [
        ("dqn-d", {"rollout/ep_rew_mean", "rollout/exploration_rate", "train/loss"}),
        ("ppo", {"rollout/ep_rew_mean", "train/loss"}),
        ("bp-128", {"train/loss"}),
        ("mc-fcnn", {"train/loss"}),
    ],
)
def test_tensorboard_reads_the_events(name, tags, tone_folder, tmp_path):
    run = train(name, tone_folder, tmp_path / "run", parameters=QUICK[name], holdout=0.3)
    events = EventAccumulator(str(tmp_path / "run")).Reload()
    assert tags | {"validation_recall/normal"} <= set(events.Tags()["scalars"])
    accuracy = events.Scalars("validation/accuracy")
    assert len(accuracy) == 10
    assert accuracy[-1].value == pytest.approx(run.metrics["accuracy"])
    assert events.Images("validation/confusion")[0].width > 300
    assert name.encode() in events.PluginTagToContent("hparams")["_hparams_/session_start_info"]


def test_evaluate_never_scores_a_dive_that_was_trained_on(tone_folder, tmp_path):
    train("first-row", tone_folder, tmp_path / "part", holdout=0.3)
    train("first-row", tone_folder, tmp_path / "whole")
    moved = shutil.copytree(tone_folder, tmp_path / "moved")
    for path in list(moved.glob("*/*.csv")):
        path.with_name(f"x{path.name}").write_text(path.read_text().replace(",", ";"))
        path.unlink()
    assert evaluate(tmp_path / "part", moved).confusion.sum() == 6
    with pytest.raises(InputError, match="trained on every dive"):
        evaluate(tmp_path / "whole", moved)


def test_a_class_too_small_for_the_folds_is_named(tone_folder, tmp_path):
    for path in list(tone_folder.glob("slow/*"))[:3]:
        path.unlink()
    with pytest.raises(InputError, match="slow has 3"):
        compare(["majority"], tone_folder, tmp_path / "out")


def test_a_comparison_resumes_and_repeats_only_what_changed(tone_folder, tmp_path, monkeypatch):
    fit, fitted = comparison._fit, []

    def counted(entrant, split, *rest):
        if len(fitted) == 2 and interrupt:
            raise KeyboardInterrupt
        fitted.append(split.name[-1])
        return fit(entrant, split, *rest)

    def run(updates):
        entrant = Entrant("bp", "bp-128", {"updates": updates})
        return compare(
            [entrant], tone_folder, tmp_path / "out", repeats=1, folds=3, baselines=False, workers=1
        )

    monkeypatch.setattr(comparison, "_fit", counted)
    interrupt = True
    with pytest.raises(KeyboardInterrupt):
        run(20)
    interrupt = False
    first = run(20)
    assert fitted == ["0", "1", "2"]
    run(21)
    assert run(20).rows == first.rows
    assert len(fitted) == 6
    assert Run.load(first.fits["bp"][0].folder).model.updates == 20


def test_workers_change_no_result_and_baselines_are_added(tone_folder, tmp_path):
    models = [
        Entrant("bp", "bp-128", {"updates": 3}),
        Entrant("bayes", SklearnRows(estimator=GaussianNB())),
    ]
    one, two = (
        compare(models, tone_folder, tmp_path / str(n), repeats=2, folds=2, workers=n)
        for n in (1, 2)
    )
    assert [row["confusion"] for row in one.rows] == [row["confusion"] for row in two.rows]
    rows = {row["model"]: row for row in two.rows}
    assert list(rows) == ["bp", "bayes", "majority", "first-row"]
    assert (rows["bayes"]["cases"], rows["bayes"]["dives"]) == (36, 18)
    assert "first-row" in rows["bayes"]["tied_with"]
    assert "majority" not in rows["bayes"]["tied_with"]
    assert "cannot be told apart" in " ".join(comparison_report(two).tables[0].notes)


def test_intervals_count_dives_and_not_samples(tmp_path):
    (row,) = compare(["majority"], "xrudder-paper", tmp_path, repeats=1).rows
    assert (row["cases"], row["dives"]) == (1062, 9)
    assert row["high"] - row["low"] > 0.3


def test_names_stay_text_in_the_report(tmp_path):
    X, y = tones(2)
    names = {"fast": "<script>alert(1)", "slow": "=1+1", "normal": r"$\nonsense$"}
    data = Dataset.from_arrays(X, [names[label] for label in y])
    result = compare(["majority"], data, tmp_path, repeats=1, folds=2, workers=1, baselines=False)
    page = comparison_report(result).write(tmp_path).read_text("utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert page.count("src=") == page.count('src="data:image/png') == 2
    with (tmp_path / "recall.csv").open(encoding="utf-8-sig") as file:
        assert "'=1+1" in [row["class"] for row in csv.DictReader(file)]
