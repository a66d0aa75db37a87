"""The propeller, servos, sensors and system faults, seen in vehicle-like logs."""

import numpy as np
import pytest
from scipy import optimize
from scipy.spatial.transform import Rotation

from auv_envs import Fault, InputError
from auv_envs.vehicle import dynamics
from auv_envs.vehicle.columns import DELTA, DEPTH, PITCH, RPM, YAW, R, U
from auv_envs.vehicle.dive_logs import fly_dive, random_fault
from auv_envs.vehicle.faults import SYSTEM_LABELS, tail_with
from auv_envs.vehicle.random_vehicles import fleet, random_vehicle
from auv_envs.vehicle.sea import CALM, Sea
from auv_envs.vehicle.sensors import ideal_readings


def calm(vehicle, faults=(), seconds=60):
    return fly_dive(vehicle, seconds, faults, CALM).values


@pytest.mark.parametrize("throttle", [0.7, 1.2])
def test_steady_flight_balances_the_forces(remus, throttle):
    c = remus.replace(Xu=-1.0, Xun=-2.0, Xprop=9.0, Kun=0.1, yg=0.001).record

    def imbalance(unknown):
        trig = dynamics.trigonometry(unknown[1], 0, 0)
        forces = dynamics.hull_forces(c, trig, (unknown[0], 0, 0, 0, 0, 0), throttle)
        return forces[0], forces[3]

    steady = dynamics.steady_speed(c, throttle), dynamics.steady_heel(c, throttle)
    assert steady == pytest.approx(optimize.fsolve(imbalance, [1, 0]), rel=3e-3)


def test_a_reversed_blade_changes_only_the_sign_of_its_column(remus):
    expected = calm(remus)
    expected[DELTA + 1] *= -1
    np.testing.assert_allclose(calm(remus.replace(gain=[1, -1, 1, 1])), expected, atol=1e-5)


def test_servos_and_the_motor_lag_behind_their_commands(remus):
    vehicle = remus.replace(servo_lag=0.3, motor_lag=2, rate_limit_deg=1000, min_throttle=0.7)
    actual, commands = (calm(vehicle.replace(logs_commands=on), (), 200) for on in (False, True))
    for channel, lag in ((DELTA, 0.3), (RPM, 2.0)):
        behind = (actual - commands)[channel, :-1]
        assert np.abs(behind).max() > 0.1
        then_behind = actual[channel, 1:] - commands[channel, :-1]
        np.testing.assert_allclose(then_behind, behind * np.exp(-0.05 / lag), atol=1e-3)


def test_mounted_sensors_read_as_scipys_rotations_say(remus):
    turn = [0.5, -1.0, 0.8]
    keys = {f"{sensor}_misalignment_deg": turn for sensor in ("attitude", "velocity", "rates")}
    c = remus.replace(**keys, depth_x=0.4, velocity_x=0.3).record
    eta, nu = (0, 0, 10, 0.2, -0.3, 1.0), (1.5, 0.1, -0.05, 0.1, 0.2, -0.15)
    body, mount = Rotation.from_euler("ZYX", eta[:2:-1]), Rotation.from_rotvec(turn, degrees=True)
    over_ground = nu[:3] + body.inv().apply([0.2, -0.1, 0]) + np.cross(nu[3:], [0.3, 0, 0])
    expected = [
        10 + body.apply([0.4, 0, 0])[2],
        *(body * mount).as_euler("ZYX")[::-1],
        *mount.inv().apply(over_ground),
        *mount.inv().apply(nu[3:]),
    ]
    np.testing.assert_allclose(ideal_readings(c, eta, nu, 0.2, -0.1), expected, atol=5e-4)


def test_a_slow_late_sensor_over_the_ground_goes_blind(remus):
    sea = Sea(noise=0, gust=0, mismatch=0)
    truth = fly_dive(remus, 2000, sea=sea)
    keys = {"velocity_hz": 2, "velocity_delay": 0.2, "blind_share": 0.2}
    log = fly_dive(remus.replace(**keys, velocity_over_ground=True), 2000, sea=sea)
    times, velocity = log.streams()["velocity"]
    assert np.diff(times).min() == pytest.approx(0.5)
    assert len(times) == pytest.approx(0.8 * 4000, rel=0.06)

    earlier = truth.values[:, np.rint(times[1:] * 20).astype(int) - 4]
    attitude = Rotation.from_euler("ZYX", earlier[YAW:DEPTH:-1].T)
    expected = earlier[U : U + 3].T + attitude.inv().apply([*log.current, 0])
    assert np.hypot(*log.current) > 0.02
    np.testing.assert_allclose(np.transpose([*velocity.values()])[1:], expected, atol=1e-4)


@pytest.mark.parametrize("label", [*SYSTEM_LABELS, "loss-1", "offset-2", "jam-3", "detachment-4"])
def test_a_fault_changes_nothing_before_its_onset(remus, label):
    fault = random_fault(label, remus, onset=30, seed=2)
    assert fault.label == label
    healthy, faulty = (fly_dive(remus, 60, faults).values for faults in ((), fault))
    np.testing.assert_allclose(faulty[:, :600], healthy[:, :600], atol=1e-6)
    assert np.abs(faulty - healthy)[:, 600:].max() > 0.01


def test_system_faults_have_their_stated_sizes(remus):
    healthy = calm(remus, seconds=200)
    # Drag is quadratic, so a quarter of the thrust gives half the speed.
    slow = calm(remus, Fault("thrust-loss", size=0.75), 200)
    assert slow[U, 2000:].max() == pytest.approx(remus.cruise_speed / 2, rel=0.08)
    heavy = calm(remus, Fault("buoyancy-loss", size=4), 200)
    np.testing.assert_allclose(heavy, calm(remus.replace(buoyancy=295), (), 200), atol=1e-4)
    assert heavy[PITCH].mean() > healthy[PITCH].mean()

    scaled = calm(remus, Fault("scale", channel="velocity", size=1.2, onset=10), 200)
    np.testing.assert_allclose(scaled[U, 200:], 1.2 * healthy[U, 200:], rtol=1e-5)
    drifting = calm(remus, Fault("drift", channel="u", size=0.01, onset=10), 200)
    assert (drifting - healthy)[U, 2200] == pytest.approx(1.0, rel=1e-4)
    frozen = calm(remus, Fault("frozen", channel="r", onset=10))
    assert np.ptp(frozen[R, 201:]) == 0 < np.ptp(frozen[R - 1, 201:])


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"kind": "thrust-loss"}, "needs size"),
        ({"kind": "thrust-loss", "size": 30}, "must be 0 to 1"),
        ({"kind": "frozen", "channel": "gyro"}, "unknown channel"),
        ({"kind": "frozen", "channel": "r", "blade": 1}, "takes no blade"),
        ({"kind": "frozen", "channel": "r"}, "only a blade can fail here"),
    ],
)
def test_a_wrong_fault_is_refused(fault, message):
    with pytest.raises(InputError, match=message):
        tail_with(fault)


def test_random_vehicles_differ_and_stay_under_control():
    vehicles = fleet(30)
    assert vehicles[7] == random_vehicle(7).record
    assert 20 <= vehicles["mass"].min() < 40 < 200 < vehicles["mass"].max() <= 300
    for trait in (vehicles["mounting"][:, 0] > 0, vehicles["Muw"] > 0, vehicles["Nr"] < 0):
        assert 0.2 < trait.mean() < 0.8
    for seed in range(30):
        log = fly_dive(random_vehicle(seed), 300, seed=seed).values
        assert 2 < np.nanmin(log[DEPTH]) < np.nanmax(log[DEPTH]) < 32
        assert np.degrees(np.nanmax(np.abs(log[DEPTH + 1 : YAW]))) < 35
