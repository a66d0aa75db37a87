"""The physics against published figures, hand-checked values and SciPy."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, stats
from scipy.spatial.transform import Rotation

from auv_envs.compiled import randomness
from auv_envs.compiled.jit import kernel
from auv_envs.vehicle import dynamics

INTACT = (0.0, 0.0, 0.0, 0.0)
angles = st.floats(-1.4, 1.4)
speeds = st.tuples(*[st.floats(-1, 1)] * 6)


def rates(c, state, delta):
    trig, nu = dynamics.trigonometry(*state[3:6]), tuple(state[6:])
    return np.r_[dynamics.pose_rate(trig, nu), dynamics.acceleration(c, trig, nu, delta, INTACT)]


def blades(c, rudder, stern):
    return tuple(c.allocation @ [rudder, stern])


def test_single_point(remus):
    state = [0, 0, 0, 0.1, -0.2, 0.3, 1.5, 0.05, -0.04, 0.1, 0.06, -0.08]
    pose = [1.39516, 0.48783, 0.26389, 0.11492, 0.06769, -0.07511]
    velocity = [-0.00233, -0.06599, 0.08698, -4.06552, -0.19500, -0.22433]
    actual = rates(remus.record, state, (0.1, -0.05, 0.2, 0.0))
    np.testing.assert_allclose(
        actual, pose + velocity, atol=1e-5, rtol=3e-5
    )  # Kup is rounded there


def test_cruise_speed_and_heel(remus):
    def imbalance(unknown):
        return rates(remus.record, [0, 0, 0, unknown[1], 0, 0, unknown[0], *[0] * 5], INTACT)[
            [6, 9]
        ]

    speed, heel = optimize.fsolve(imbalance, [1, 0])
    assert speed == pytest.approx(1.5436, abs=1e-4)
    assert math.degrees(heel) == pytest.approx(-5.32, abs=0.005)


@pytest.mark.parametrize(
    ("rudder", "turn_rate", "speed"), [(5, -9.57, 1.373), (10, -11.01, 1.280), (15, -11.79, 1.190)]
)
def test_steady_turns(remus, rudder, turn_rate, speed):
    def motion(unknown):
        delta = blades(remus.record, math.radians(rudder), unknown[8])
        return rates(remus.record, [0, 0, 0, *unknown[:2], 0, *unknown[2:8]], delta)

    guess = [-0.1, 0, 1.3, 0.05, 0, 0, 0, -0.2, 0]
    steady = optimize.fsolve(lambda unknown: np.delete(motion(unknown), [0, 1, 5]), guess)
    assert math.degrees(motion(steady)[5]) == pytest.approx(turn_rate, abs=0.01)
    assert steady[2] == pytest.approx(speed, abs=0.001)


def test_steps_follow_scipys_integrator(remus):
    def delta(time):
        return blades(remus.record, 0.03 * time, -0.02 * time)

    start = np.array([0, 0, 10, -0.09, 0, 1, 1.54, 0, 0, 0, 0, 0])
    eta, nu = tuple(start[:6]), tuple(start[6:])
    for time in np.arange(100) * 0.05:
        ends = delta(time), delta(time + 0.05)
        eta, nu = dynamics.runge_kutta(remus.record, eta, nu, *ends, INTACT, 0.05)
    reference = integrate.solve_ivp(
        lambda t, state: rates(remus.record, state, delta(t)), (0, 5), start, rtol=1e-10, atol=1e-12
    )
    np.testing.assert_allclose(eta + nu, reference.y[:, -1], atol=2e-5)


@given(st.floats(-50, 50))
def test_sine_and_cosine(angle):
    assert dynamics.sine_cosine(angle) == pytest.approx(
        (math.sin(angle), math.cos(angle)), abs=1e-11
    )


@given(angles, angles, st.floats(-4, 4), speeds)
def test_rotations_match_scipy(phi, theta, psi, nu):
    trig, to_world = (
        dynamics.trigonometry(phi, theta, psi),
        Rotation.from_euler("ZYX", [psi, theta, phi]),
    )
    np.testing.assert_allclose(dynamics.pose_rate(trig, nu)[:3], to_world.apply(nu[:3]), atol=1e-9)
    in_body = to_world.inv().apply([*nu[:2], 0])
    np.testing.assert_allclose(dynamics.horizontal_to_body(trig, *nu[:2]), in_body, atol=1e-9)


@pytest.mark.parametrize("mounting", [[45, 135, 225, 315], [0, 90, 180, 270]])
def test_any_tail_gives_presteros_fin_coefficients(remus, mounting):
    c, nu = remus.replace(mounting_deg=mounting).record, (1.0, 0, 0, 0, 0, 0)
    rudder, stern = (
        dynamics.blade_forces(c, nu, blades(c, *unit), INTACT)[1:] for unit in np.eye(2)
    )
    assert rudder == pytest.approx((9.64, 0, 0, 0, -6.15), abs=1e-3)
    assert stern == pytest.approx((0, -9.64, 0, -6.15, 0), abs=1e-3)


def test_losing_all_blades_takes_away_the_fixed_fin_lift(remus):
    u, v, w, p, q, r = nu = (1.5, 0.05, -0.04, 0.3, 0.06, -0.08)
    forces = dynamics.blade_forces(remus.record, nu, INTACT, (1.0, 1.0, 1.0, 1.0))
    Y, Z = -9.64 * v + 6.15 * r, -9.64 * w - 6.15 * q
    M, N = -6.15 * w - 3.93 * q, 6.15 * v - 3.93 * r
    assert forces[1:] == pytest.approx(-u * np.array([Y, Z, 0 * p, M, N]), abs=2e-3)


@kernel
def draw_normals(stream, out):
    for i in range(len(out)):
        out[i] = randomness.normal(stream)


def test_noise_is_gaussian_into_the_tails():
    draws = np.empty(2_000_000)
    draw_normals(np.array([1], np.uint64), draws)
    edges = [-np.inf, *np.linspace(-4.25, 4.25, 69), np.inf]
    expected = len(draws) * np.diff(stats.norm.cdf(edges))
    assert stats.chisquare(np.histogram(draws, edges)[0], expected).pvalue > 0.01
    assert abs(np.corrcoef(draws[1:], draws[:-1])[0, 1]) < 0.003
