import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.base import clone

from auv_envs.data.datasets.simulated import sea_dives
from auv_envs.data.schema import Channel, Schema, xrudder_schema
from auv_envs.diagnosis.online import follow
from auv_envs.diagnosis.verdicts import Alarm, Verdict
from auv_envs.errors import InputError
from auv_envs.vehicle.sea import AT_SEA
from classifiers import (
    Auto,
    AutoencoderDetector,
    HealthyAuto,
    IsolationForestDetector,
    KNNDetector,
    PCADetector,
    RelationDetector,
)
from classifiers.anomaly.pairing import paired_verdict

RATE, ROWS, ONSET = 5.0, 1500, 750
CHANNELS = tuple("fin turn heading plane pitch depth rpm speed north volts".split())
FIN, TURN, HEADING, PLANE, PITCH, DEPTH, RPM, SPEED, NORTH, VOLTS = range(len(CHANNELS))
DETAILS = {"depth": Channel(unit="m"), "turn": Channel(unit="deg/s")}
SCHEMA = Schema(CHANNELS, RATE, ("heading",), degrees=True, details=DETAILS)
NOISE = np.array([0.02, 0.05, 0.1, 0.02, 0.05, 0.02, 0, 0.01, 0.1, 0.01])[:, None]


def dive(seed, fin_gain=1.0, rpm=(900, 1200), depth=40.0, volts=25.0):
    """A first-order vehicle whose fin keeps `fin_gain` of its effect from `ONSET` on."""
    rng = np.random.default_rng(seed)

    def lagged(values, seconds):
        weight = 1 / (seconds * RATE)
        return lfilter([weight], [1, weight - 1], values - values[0]) + values[0]

    def legs(low, high, rows):
        return np.repeat(rng.uniform(low, high, ROWS // rows), rows)

    log = np.empty((len(CHANNELS), ROWS))
    log[FIN] = lagged(legs(-10, 10, 75), 1)
    log[PLANE] = lagged(legs(-8, 8, 60), 1)
    log[RPM] = legs(*rpm, 300)
    log[SPEED] = lagged(log[RPM] / 700, 4)
    gain = np.where(np.arange(ROWS) < ONSET, 1, fin_gain)
    log[TURN] = lagged(0.4 * gain * log[FIN] * log[SPEED], 1.5)
    log[HEADING] = rng.uniform(0, 360) + np.cumsum(log[TURN]) / RATE
    log[PITCH] = lagged(log[PLANE], 3)
    log[DEPTH] = depth - np.cumsum(log[SPEED] * np.sin(np.radians(log[PITCH]))) / RATE
    log[NORTH] = 500 * seed + np.cumsum(log[SPEED] * np.cos(np.radians(log[HEADING]))) / RATE
    log[VOLTS] = volts - np.arange(ROWS) / 1e4 - log[RPM] / 5000
    log += NOISE * rng.normal(size=log.shape)
    log[HEADING] %= 360
    return log


def at_rest(rows):
    log = NOISE * np.random.default_rng(0).normal(size=(len(CHANNELS), rows))
    log[PITCH] += 4 * np.sin(np.arange(rows) / 4)
    log[DEPTH] += 0.3
    log[VOLTS] += 25
    return log


@pytest.fixture(scope="module")
def healthy():
    return [dive(seed, volts=25 - 0.15 * seed) for seed in range(8)]


@pytest.fixture(scope="module")
def model(healthy):
    return RelationDetector(schema=SCHEMA, check_sensors=False).fit(healthy)


def test_a_new_heading_depth_speed_place_and_charge_are_ordinary(model):
    new = [dive(20), dive(21, depth=300), dive(22, rpm=(1250, 1400)), dive(900, volts=21)]
    assert model.predict(new).tolist() == ["normal"] * 4


def test_a_fin_that_stops_answering_is_found_at_once(model):
    (verdict,) = model.diagnose([dive(23, fin_gain=0.5)])
    assert verdict.label == "abnormal"
    assert verdict.score > 1
    (alarm,) = verdict.alarms
    assert ONSET / RATE - 5 < alarm.onset <= alarm.time < ONSET / RATE + 20
    assert {"fin", "turn"} & {clue.channel for clue in verdict.evidence[:2]}
    assert [stretch.label for stretch in verdict.timeline][:2] == ["normal", "abnormal"]


def test_a_clue_gives_the_size_in_the_channel_s_unit(model):
    drifting = dive(24)
    drifting[DEPTH, ONSET:] += 0.2 * np.arange(ROWS - ONSET) / RATE
    clue = model.diagnose([drifting])[0].evidence[0]
    assert (clue.channel, clue.unit) == ("depth", "m/s")
    assert clue.deviation == pytest.approx(0.2, rel=0.15)


def test_the_trace_expects_what_a_sound_sensor_would_read(model):
    sound = dive(25)
    biased = sound.copy()
    biased[TURN, ONSET:] -= 0.8
    trace = model.trace(biased)
    assert np.nanmax(trace.score[:ONSET]) < 1 < np.nanmax(trace.score[ONSET:])
    assert abs(np.nanmean((trace.expected["turn"] - sound[TURN])[ONSET + 50 :])) < 0.2


@pytest.mark.parametrize("seed", range(3))
def test_gaps_raise_no_alarm(model, seed):
    rng = np.random.default_rng(seed)
    log = dive(30 + seed)
    log[rng.random(log.shape) < 0.1] = np.nan
    for start in rng.integers(0, ROWS, 8):
        log[rng.random(len(log)) < 0.4, start : start + rng.integers(3, 30)] = np.nan
    assert model.diagnose([log])[0].alarms == ()


def test_a_missing_stream_leaves_the_other_relations_at_work(model):
    logs = [dive(26), dive(26, fin_gain=0.3)]
    for log in logs:
        log[[TURN, SPEED]] = np.nan
    assert model.predict(logs).tolist() == ["normal", "abnormal"]


def test_rest_and_faults_in_training_do_no_harm(healthy):
    spoiled = [np.hstack([at_rest(1000), log]) for log in healthy] + [dive(27, fin_gain=-0.5)]
    model = RelationDetector(schema=SCHEMA, check_sensors=False).fit(spoiled)
    sound, faulty = model.diagnose([np.hstack([at_rest(300), dive(28)]), dive(23, fin_gain=0.5)])
    assert (sound.label, faulty.label) == ("normal", "abnormal")
    assert [(part.label, part.first_row) for part in sound.unjudged] == [("at the surface", 0)]
    notes = " ".join(model.training_notes())
    assert "at rest or at the surface" in notes
    assert "looked faulty" in notes


def test_a_log_that_never_gets_under_way_is_not_normal(model):
    (verdict,) = model.diagnose([at_rest(500)])
    assert verdict.label == "unknown"
    assert "never under way" in verdict.reason


def test_one_long_fast_log_is_enough():
    fast = Schema(CHANNELS, 4 * RATE, ("heading",), degrees=True)
    log = np.hstack(
        [np.pad(dive(seed), ((0, 0), (0, 9)), constant_values=np.nan) for seed in range(7)]
    )
    model = RelationDetector(schema=fast, check_sensors=False).fit([np.repeat(log, 4, axis=1)])
    logs = [np.repeat(dive(23, gain), 4, axis=1) for gain in (1, 0.5)]
    assert model.predict(logs).tolist() == ["normal", "abnormal"]


@pytest.mark.parametrize(
    "peer", [None, IsolationForestDetector, PCADetector, KNNDetector, AutoencoderDetector]
)
def test_live_rows_and_stored_arrays_give_the_same_alarms(model, healthy, peer):
    if peer:
        model = peer(schema=SCHEMA, false_alarms_per_hour=30, check_sensors=False)
        settings = {"trees": 10, "epochs": 3, "variance_kept": 0.99}
        model.set_params(**{key: settings[key] for key in settings.keys() & model.get_params()})
        model.fit(healthy[:3])
    log = dive(1, fin_gain=6)
    alarms = model.diagnose([log])[0].alarms
    assert any(alarm.time >= ONSET / RATE for alarm in alarms)
    assert all(array.dtype.kind in "fiub" for array in model.arrays_.values())
    online = clone(model).restore(model.classes_, model.arrays_).online()
    live = []
    for rows in np.array_split(np.arange(ROWS), [1, 2, 9, 700, 751, 753, 760, 1100]):
        live += online.take(rows / RATE, log[:, rows].T)
    assert (*live, *online.finish()) == alarms


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        (dive(0)[:, :50], "give at least 40 s"),
        (np.ones((10, ROWS)), "no channel"),
        (np.full((10, ROWS), np.nan), "no channel"),
    ],
)
def test_logs_that_teach_nothing_are_refused(log, cause):
    with pytest.raises(InputError, match=cause):
        RelationDetector(schema=SCHEMA).fit([log])


def test_a_labelled_run_calls_normal_only_what_is_like_the_healthy_logs():
    def short(seed, gain=1.0):
        return dive(seed, gain)[:, ONSET : ONSET + 300]

    X = [short(seed) for seed in range(30)] + [short(seed, 3) for seed in range(30, 45)]
    model = Auto(schema=SCHEMA, false_rejection=0).fit(X, ["normal"] * 30 + ["strong"] * 15)
    biased = short(50)
    biased[TURN] += 4
    labels = [verdict.label for verdict in model.diagnose([short(50), biased])]
    assert model.predict([biased]).tolist() == ["normal"]
    assert labels == ["normal", "abnormal"]
    assert "The physics is not used" in model.training_notes()[0]


@pytest.mark.parametrize(
    ("named", "detected", "label"),
    [
        (Verdict("loss-2"), Verdict("abnormal"), "loss-2"),
        (Verdict("loss-2"), Verdict("normal"), "loss-2"),
        (Verdict("normal"), Verdict("abnormal"), "abnormal"),
        (Verdict("unknown", reason="no part fits", score=3), Verdict("normal"), "abnormal"),
        (Verdict("unknown", reason="no fin moved", score=0.1), Verdict("normal"), "normal"),
    ],
)
def test_a_named_part_wins_and_anything_else_is_abnormal(named, detected, label):
    assert paired_verdict(named, detected, "abnormal").label == label


def test_a_fault_that_is_named_is_not_raised_again_without_its_name():
    named = Verdict("jam-1", alarms=(Alarm(103, 100, "jam-1"),))
    detected = Verdict(
        "abnormal", alarms=(Alarm(105, 101, "abnormal"), Alarm(905, 900, "abnormal"))
    )
    assert [alarm.time for alarm in paired_verdict(named, detected, "abnormal").alarms] == [
        103,
        905,
    ]


def test_without_roles_auto_says_that_it_names_no_part(healthy):
    model = HealthyAuto(schema=SCHEMA).fit(healthy[:4])
    assert "No twin" in model.training_notes()[0]
    assert model.predict([dive(23), dive(23, fin_gain=0.2)]).tolist() == ["normal", "abnormal"]


def test_with_a_vehicle_auto_names_the_blade_also_live_and_restored(remus):
    schema = xrudder_schema(remus)
    healthy = sea_dives(remus, AT_SEA, 54, "export")
    fitted = HealthyAuto(schema=schema).fit(healthy.X, healthy.y)
    model = clone(fitted).restore(fitted.classes_, fitted.arrays_)
    log = healthy.X[healthy.y.tolist().index("offset-2")]
    (verdict,) = model.diagnose([log])
    assert verdict.label == verdict.alarms[-1].label == "offset-2"
    assert follow(model.online(), log, schema.rate) == verdict.alarms


def test_auto_says_which_class_switches_the_physics_off(dives):
    labels = np.where(dives.y == "loss-1", "thruster", dives.y)
    notes = Auto(schema=dives.schema).fit(dives.X, labels).training_notes()
    assert "it cannot name the class thruster" in notes[0]
