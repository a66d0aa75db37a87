"""Six-degree-of-freedom motion, after Prestero (2001), with four independent blades.

`eta` is (north, east, depth, phi, theta, psi), `nu` is (u, v, w, p, q, r) through the water,
`c` is a record of coefficients, `trig` holds the sines and cosines of the attitude, and
`throttle` is the propeller's speed as a share of `c.rpm`. The motion obeys

    M d(nu)/dt = hull_forces + blade_forces
    d(eta)/dt = pose_rate
"""

import math

import numpy as np

from auv_envs.compiled.jit import Record, Vector, inlined
from auv_envs.vehicle.columns import SERVOS, U

_BLADES = len(SERVOS)
ATTACHED = (0.0, 0.0, 0.0, 0.0)  # `detached` for a whole tail

_TAYLOR = np.array(
    [
        ((-1) ** n / math.factorial(2 * n + 1), (-1) ** n / math.factorial(2 * n))
        for n in reversed(range(9))
    ]
)


@inlined
def wrap(angle: float) -> float:
    """The same angle within ±π."""
    return angle - 2 * math.pi * np.rint(angle * (0.5 / math.pi))


@inlined
def clip(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@inlined
def velocities(row: np.ndarray) -> Vector:
    """`nu` from a log row."""
    return row[U], row[U + 1], row[U + 2], row[U + 3], row[U + 4], row[U + 5]


@inlined
def sine_cosine(angle: float) -> tuple[float, float]:
    """Both to 1e-12, from the half angle's Taylor series, which inlines where libm cannot."""
    half = 0.5 * wrap(angle)
    square = half * half
    sine = cosine = 0.0
    for n in range(len(_TAYLOR)):
        sine = sine * square + _TAYLOR[n, 0]
        cosine = cosine * square + _TAYLOR[n, 1]
    sine *= half
    return 2 * sine * cosine, 1 - 2 * sine * sine


@inlined
def trigonometry(phi: float, theta: float, psi: float) -> Vector:
    """`trig`: the sine and cosine of roll, of pitch and of yaw."""
    return sine_cosine(phi) + sine_cosine(theta) + sine_cosine(psi)


@inlined
def pose_rate(trig: Vector, nu: Vector) -> Vector:
    """d(eta)/dt in still water."""
    s_phi, c_phi, s_theta, c_theta, s_psi, c_psi = trig
    u, v, w, p, q, r = nu
    starboard = v * c_phi - w * s_phi
    down = v * s_phi + w * c_phi
    ahead = u * c_theta + down * s_theta
    psi_rate = (q * s_phi + r * c_phi) / c_theta
    return (
        ahead * c_psi - starboard * s_psi,
        ahead * s_psi + starboard * c_psi,
        down * c_theta - u * s_theta,
        p + psi_rate * s_theta,
        q * c_phi - r * s_phi,
        psi_rate,
    )


@inlined
def horizontal_to_body(trig: Vector, north: float, east: float) -> Vector:
    """A horizontal vector, such as the current, in the body's axes."""
    s_phi, c_phi, s_theta, c_theta, s_psi, c_psi = trig
    ahead = north * c_psi + east * s_psi
    starboard = east * c_psi - north * s_psi
    down = ahead * s_theta
    return ahead * c_theta, starboard * c_phi + down * s_phi, down * c_phi - starboard * s_phi


@inlined
def blade_forces(c: Record, nu: Vector, delta: Vector, detached: Vector) -> Vector:
    """X, Y, Z, K, M, N from blades at effective angles `delta`, each `detached` by 0 to 1."""
    u, v, w, p, q, r = nu
    squares = Y = Z = total = 0.0
    for i in range(_BLADES):
        sine, cosine = c.sin_mounting[i], c.cos_mounting[i]
        # The hull's totals hold the lift that this cross flow gives a blade; a lost one returns it.
        cross_flow = cosine * (w + c.arm * q) - sine * (v - c.arm * r) + c.radius * p
        angle = c.gain[i] * delta[i] + c.trim[i]
        lift = c.blade_lift * u * (u * angle + detached[i] * cross_flow - c.radius * p)
        squares += angle * angle
        Y -= lift * sine
        Z += lift * cosine
        total += lift
    return -c.blade_drag * u * u * squares, Y, Z, c.radius * total, c.arm * Z, -c.arm * Y


@inlined
def propeller_forces(c: Record, u: float, throttle: float) -> tuple[float, float]:
    """Thrust and torque. Both coefficients fall linearly with the advance ratio u / throttle."""
    spin = abs(throttle)
    return spin * (c.Xprop * throttle + c.Xun * u), spin * (c.Kprop * throttle + c.Kun * u)


@inlined
def steady_speed(c: Record, throttle: float) -> float:
    """The speed in straight, level flight: the root of Xuu u² + slope u + push = 0."""
    push = c.Xprop * throttle * throttle
    slope = c.Xu + c.Xun * throttle
    return 2 * push / (math.sqrt(slope * slope - 4 * c.Xuu * push) - slope)


@inlined
def steady_heel(c: Record, throttle: float) -> float:
    """The roll angle at which the weight holds the propeller's torque."""
    _, torque = propeller_forces(c, steady_speed(c, throttle), throttle)
    return math.asin(clip((torque + c.yg * c.weight) / (c.zg * c.weight), 1.0))


@inlined
def lag_share(lag: float, dt: float) -> float:
    """The share of the way to its command that a first-order lag goes in `dt` seconds."""
    return 1 - math.exp(-dt / lag) if lag > 0 else 1.0


@inlined
def servo_step(c: Record, angle: float, command: float, share: float, dt: float) -> float:
    """A servo's angle `dt` seconds later, within its limits. `share` comes from `lag_share`."""
    return angle + clip(share * (clip(command, c.limit) - angle), c.rate_limit * dt)


@inlined
def hull_forces(c: Record, trig: Vector, nu: Vector, throttle: float = 1.0) -> Vector:
    """X, Y, Z, K, M, N from weight, buoyancy, the water, inertia and the propeller."""
    s_phi, c_phi, s_theta, c_theta, _, _ = trig
    u, v, w, p, q, r = nu
    m = c.mass
    mz = m * c.zg
    net_weight = c.weight - c.buoyancy
    # The direction of gravity in the body's axes.
    down_x, down_y, down_z = -s_theta, c_theta * s_phi, c_theta * c_phi
    thrust, torque = propeller_forces(c, u, throttle)
    vv, ww, qq, rr = v * abs(v), w * abs(w), q * abs(q), r * abs(r)
    # fmt: off
    X = (thrust + (c.Xu + c.Xuu * abs(u)) * u + (c.Xwq - m) * w * q + c.Xqq * q * q
         + (c.Xvr + m) * v * r + c.Xrr * r * r - mz * p * r + net_weight * down_x)
    Y = (c.Yvv * vv + c.Yrr * rr + (c.Yv + c.Yuv * u) * v + (c.Yur - m) * u * r
         + (c.Ywp + m) * w * p + c.Ypq * p * q - mz * q * r + net_weight * down_y)
    Z = (c.Zww * ww + c.Zqq * qq + (c.Zw + c.Zuw * u) * w + (c.Zuq + m) * u * q
         + (c.Zvp - m) * v * p + c.Zrp * r * p + mz * (p * p + q * q) + net_weight * down_z)
    K = (torque + (c.Kp + c.Kup * u + c.Kpp * abs(p)) * p - (c.Izz - c.Iyy) * q * r
         + mz * (u * r - w * p) + c.weight * (c.yg * down_z - c.zg * down_y))
    M = (c.Mww * ww + c.Mqq * qq + c.Muw * u * w + (c.Mq + c.Muq * u) * q + c.Mvp * v * p
         + (c.Mrp + c.Izz - c.Ixx) * r * p + mz * (v * r - w * q)
         + c.weight * (c.zg * down_x - c.xg * down_z))
    N = (c.Nvv * vv + c.Nrr * rr + c.Nuv * u * v + (c.Nr + c.Nur * u) * r + c.Nwp * w * p
         + (c.Npq + c.Ixx - c.Iyy) * p * q + c.weight * (c.xg * down_y - c.yg * down_x))
    # fmt: on
    return X, Y, Z, K, M, N


@inlined
def acceleration(
    c: Record, trig: Vector, nu: Vector, delta: Vector, detached: Vector, throttle: float = 1.0
) -> Vector:
    """d(nu)/dt."""
    hull = hull_forces(c, trig, nu, throttle)
    X, Y, Z, K, M, N = add(hull, blade_forces(c, nu, delta, detached), 1.0)
    # Port-starboard symmetry splits the mass matrix into (u, w, q) and (v, p, r).
    inverse = c.inverse_mass
    return (
        inverse[0, 0] * X + inverse[0, 2] * Z + inverse[0, 4] * M,
        inverse[1, 1] * Y + inverse[1, 3] * K + inverse[1, 5] * N,
        inverse[2, 0] * X + inverse[2, 2] * Z + inverse[2, 4] * M,
        inverse[3, 1] * Y + inverse[3, 3] * K + inverse[3, 5] * N,
        inverse[4, 0] * X + inverse[4, 2] * Z + inverse[4, 4] * M,
        inverse[5, 1] * Y + inverse[5, 3] * K + inverse[5, 5] * N,
    )


@inlined
def add(a: Vector, b: Vector, scale: float) -> Vector:
    """a + scale × b, for six values."""
    return (
        a[0] + scale * b[0],
        a[1] + scale * b[1],
        a[2] + scale * b[2],
        a[3] + scale * b[3],
        a[4] + scale * b[4],
        a[5] + scale * b[5],
    )


@inlined
def _between(a: Vector, b: Vector, share: float) -> Vector:
    return (
        a[0] + share * (b[0] - a[0]),
        a[1] + share * (b[1] - a[1]),
        a[2] + share * (b[2] - a[2]),
        a[3] + share * (b[3] - a[3]),
    )


@inlined
def runge_kutta(
    c: Record,
    eta: Vector,
    nu: Vector,
    start: Vector,
    end: Vector,
    detached: Vector,
    dt: float,
    throttle: float = 1.0,
) -> tuple[Vector, Vector]:
    """One fourth-order step, while the blades move steadily from `start` to `end`."""
    next_eta, next_nu = eta, nu
    eta_rate, nu_rate = eta, nu  # placeholders, which the first stage multiplies by zero
    for share, weight in ((0.0, 1 / 6), (0.5, 1 / 3), (0.5, 1 / 3), (1.0, 1 / 6)):
        stage_eta = add(eta, eta_rate, share * dt)
        stage_nu = add(nu, nu_rate, share * dt)
        trig = trigonometry(stage_eta[3], stage_eta[4], stage_eta[5])
        eta_rate = pose_rate(trig, stage_nu)
        nu_rate = acceleration(c, trig, stage_nu, _between(start, end, share), detached, throttle)
        next_eta = add(next_eta, eta_rate, weight * dt)
        next_nu = add(next_nu, nu_rate, weight * dt)
    return next_eta, next_nu
