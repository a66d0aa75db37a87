"""The dive report shows what the verdicts say, stays small, and keeps users' text as text."""

import re
from html.parser import HTMLParser
from types import SimpleNamespace

import numpy as np
import pytest

from auv_envs import InputError
from auv_envs.data import Schema
from auv_envs.data.readers.logs import Dive
from auv_envs.data.schema import Channel
from auv_envs.diagnosis.verdicts import Alarm, Clue, Stretch, Trace, Verdict
from auv_envs.evaluation.reports.dive_report import MOST_SECTIONS, DiveReport

DAY = 86_400.0  # s
JUNE_15 = 1_749_945_600.0  # s, at midnight in 2025


class Page(HTMLParser):
    """A saved report's elements, as (tag, attributes), and its text."""

    def __init__(self, report, folder):
        super().__init__()
        self.elements, self.text = [], ""
        report.save(folder / "report.html")
        self.source = (folder / "report.html").read_text("utf-8")
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def find(self, tag, style=None):
        found = [attributes for name, attributes in self.elements if name == tag]
        return [each for each in found if style in (None, each.get("class"))]


def run_of(name="yaw"):
    """A run that expects an angle of 0, and scores the angle's size in tenths of a radian."""
    schema = Schema((name, "depth"), 10.0, (name,), details={name: Channel(unit="rad")})

    def trace(case):
        return Trace(10 * np.abs(case[0]), {name: np.zeros(case.shape[1])})

    model = SimpleNamespace(trace=trace)
    return SimpleNamespace(schema=schema, model=model, name=name, healthy=True, data=name)


def noise(steps):
    return np.random.default_rng(0).normal(0, 0.01, (2, steps))


def abnormal(channel, score=5.0, **details):
    alarm = Alarm(75.0, 70.0, "abnormal", channels=(channel,))
    clue = Clue(channel, 700, 1000, 1.0, deviation=0.5, unit="rad")
    return Verdict("abnormal", evidence=(clue,), score=score, **{"alarms": (alarm,), **details})


def test_one_dive_has_its_alarm_its_gap_and_its_suspect_in_place(tmp_path):
    values = noise(1000)
    values[0, 700:] += 0.5
    report = DiveReport(run_of())
    verdict = abnormal("yaw", judged=0.9, unjudged=(Stretch("at rest", 0, 100),))
    report.add("dive", Dive(values, ["A fill value."], JUNE_15), verdict)
    page = Page(report, tmp_path)
    for words in ("unlike the healthy", "28.6° above", "15 Jun 2025", "at rest", "A fill value."):
        assert words in page.text
    assert {line["x1"] for line in page.find("line", "alarm")} == {"75.0%"}
    assert {(part["x"], part["width"]) for part in page.find("rect", "unjudged")} == {
        ("0.0%", "10.0%")
    }
    (measured,), (expected,) = page.find("path", "measured"), page.find("path", "expected")
    x, y = np.array(re.findall(r"(\d+) (\d+)", measured["d"]), int).T
    level = int(re.search(r" (\d+)", expected["d"])[1])
    assert np.median(y[x < 700]) == pytest.approx(level, abs=5)
    assert y[x > 700].max() < 300 < level


def test_a_million_rows_with_many_alarms_and_gaps_give_a_small_page(tmp_path):
    starts = range(0, 1_000_000, 200)
    alarms = tuple(Alarm(row / 10 + 5, row / 10, "abnormal") for row in starts)
    unjudged = tuple(Stretch("no values", row + 100, row + 110) for row in starts)
    report = DiveReport(run_of())
    report.add("dive", Dive(noise(1_000_000)), abnormal("yaw", alarms=alarms, unjudged=unjudged))
    page = Page(report, tmp_path)
    assert len(page.source) < 300_000
    assert "and 4,988 more" in page.text


def test_a_thousand_dives_come_worst_first_and_over_their_dates(tmp_path):
    report, values = DiveReport(run_of()), noise(1000)
    scores = np.random.default_rng(0).permutation(np.linspace(0.1, 1.2, 1000))
    for number, score in enumerate(scores):
        verdict = abnormal("yaw", score) if score > 1 else Verdict("normal", score=score)
        report.add(f"logs/{number}", Dive(values, start=JUNE_15 + 1000 * DAY * score), verdict)
    report.add_failure("logs/broken", "logs/broken: is empty")
    page = Page(report, tmp_path)
    rows = [int(row["id"].removeprefix("row-")) - 1 for row in page.find("tr") if row]
    faults = int((scores > 1).sum())
    assert rows.pop(faults) == 1000
    assert rows == np.argsort(-scores).tolist()
    assert f"{faults + 1} of 1,001 dives need attention" in page.text
    assert "not read: is empty" in page.text
    assert len(page.find("section")) == 1 + MOST_SECTIONS
    x, y = np.array(
        [[float(dot[key][:-1]) for key in ("cx", "cy")] for dot in page.find("circle")]
    ).T
    assert np.corrcoef(x, y)[0, 1] < -0.98
    assert len(page.source) < 700_000


@pytest.mark.parametrize("dives", [1, 3])
def test_users_text_stays_text_and_nothing_is_fetched(dives, tmp_path):
    name = '"><script src=x>{{ 7 * 7 }}</title>&amp;'
    report = DiveReport(run_of(name))
    for _ in range(dives):
        verdict = abnormal(name, notes=(name,), timeline=(Stretch(name, 0, 1000),))
        report.add(name, Dive(noise(1000)), verdict)
    page = Page(report, tmp_path)
    assert name in page.text
    assert not page.find("script")
    for _, attributes in page.elements:
        assert "src" not in attributes
        assert attributes.get("href", "#").startswith("#")


def test_only_an_earlier_report_is_replaced(tmp_path):
    report = DiveReport(run_of())
    report.add("dive", Dive(np.full((2, 1), np.nan)), Verdict("unknown", reason="too short"))
    assert "too short" in Page(report, tmp_path).text
    assert Page(report, tmp_path).text
    (tmp_path / "mine.html").write_text("<p>mine")
    with pytest.raises(InputError, match="not a dive report"):
        report.save(tmp_path / "mine.html")
    assert (tmp_path / "mine.html").read_text() == "<p>mine"


def test_a_blade_fault_shows_its_blade(auto, dives, tmp_path):
    dive = Dive(dives.X[list(dives.y).index("loss-2")])
    report = DiveReport(auto)
    report.add("dive", dive, auto.model.diagnose([dive.values])[0])
    page = Page(report, tmp_path)
    assert "Blade 2: loss" in page.text
    assert "delta2 (°)" in page.text
