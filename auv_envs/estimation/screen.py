"""The cheap pass over a long log, which only says when a closer look is due.

Each balance is whitened, scaled by its recent noise, and averaged over several spans of time. In a
healthy log each average, times √((2 - λ) / λ) for a weight λ on the newest block, is about standard
normal. A large one calls for a closer look, and is no alarm by itself.
"""

import math

import numpy as np

from auv_envs.compiled.jit import Record, inlined, kernel
from auv_envs.estimation.log_blocks import BALANCES, READER, read_block
from auv_envs.estimation.log_physics import LogPhysics
from auv_envs.estimation.noise_model import STATES, decays, innovation, whitening_gains
from auv_envs.estimation.reconstruction import GAP, GLITCH

_WEIGHTS = (0.5, 0.15, 0.04, 0.01)  # λ
_FIRST_LIMIT = 4.5  # standard deviations
_HIGHEST_LIMIT = 10.0
_LIMIT_GROWTH = 1.1  # with each call that a look finds groundless
_NOISE_WEIGHT = 0.1  # of the newest block, in the running variance
_LARGEST_CHANGE = 9.0  # times that variance; more is a fault's onset, not noise
_UNREAD_BLOCKS = 4  # in a row, which also call for a closer look
_USUAL_ACTIVITY = 0.005  # rad²
_SETTLING_BLOCKS = 100  # after which the whitening filter's gains are steady

_STATE = np.dtype(
    [
        ("reader", READER),
        ("decay", "f8", STATES),
        ("age", "i8"),  # blocks since the whitening filter began
        ("gains", "f8", (_SETTLING_BLOCKS, BALANCES, STATES)),
        ("weights", "f8", (_SETTLING_BLOCKS, BALANCES)),
        ("limits", "f8", BALANCES),
        ("stands_out", "i8", BALANCES),
        ("filters", "f8", (BALANCES, STATES, 1)),
        ("previous", "f8", BALANCES),
        ("variances", "f8", BALANCES),
        ("averages", "f8", (BALANCES, len(_WEIGHTS))),
        ("unread", "i8"),
    ],
    align=True,
)


class Screen:
    """Follows a log's balances in constant memory. Call `expect` before `run`."""

    def __init__(self, physics: LogPhysics) -> None:
        self._physics = physics
        self._state = np.zeros(1, _STATE)
        self._state["variances"] = 1.0
        self._state["limits"] = _FIRST_LIMIT

    def pardon(self) -> None:
        """Nothing was wrong, so ask more of the balances that stood out before they call again."""
        limits, stood_out = self._state["limits"][0], self._state["stands_out"][0] != 0
        limits[stood_out] = np.minimum(limits[stood_out] * _LIMIT_GROWTH, _HIGHEST_LIMIT)

    def expect(self, physics: LogPhysics, parameters: np.ndarray, noise: np.ndarray) -> None:
        """From now on, compare the log with a vehicle that has these parameters and this noise."""
        if physics is not self._physics:
            self._state["reader"] = np.zeros(1, READER)
        self._physics = physics
        self._records = physics.records(parameters)
        scale = np.ones((_SETTLING_BLOCKS, BALANCES))
        scale[0] = np.nan  # in which the new parameters make the readings jump
        activity = np.full(_SETTLING_BLOCKS, _USUAL_ACTIVITY)
        gains, weights = whitening_gains(noise, scale, activity, physics.block_seconds)
        state = self._state
        state["reader"]["block"]["faults"] = self._records.faults
        state["decay"] = decays(physics.block_seconds)
        state["gains"] = gains
        state["weights"] = weights
        for name in ("age", "filters", "averages", "unread"):
            state[name] = 0

    @property
    def lookahead(self) -> int:
        """How many rows must follow a block before it can be read."""
        return self._records.lookahead

    def run(
        self, rows: np.ndarray, first: int, blocks: int, stops: bool
    ) -> tuple[np.ndarray, bool]:
        """Read blocks from row `first` on. Give each one's condition, and whether a look is due.

        If the screen `stops`, it reads no block after the one that calls for a look.
        """
        conditions = np.empty(blocks, np.int64)
        records = self._records
        count, is_due = _screen_blocks(
            self._state[0],
            records.setup,
            records.model,
            rows,
            first,
            self._physics.block_rows,
            records.lookahead,
            stops,
            conditions,
        )
        return conditions[:count], is_due


@inlined
def _stands_out(state: Record, axis: int) -> bool:
    balance = state.reader.balances[axis]
    if math.isnan(balance):
        return False
    age = min(state.age, _SETTLING_BLOCKS - 1)
    whitened = state.weights[age, axis] * innovation(
        balance, state.filters[axis], 0, state.gains[age, axis], state.decay
    )
    variance = state.variances[axis]
    change = min((whitened - state.previous[axis]) ** 2 / 2, _LARGEST_CHANGE * variance)
    state.variances[axis] = max(variance + _NOISE_WEIGHT * (change - variance), 1.0)
    state.previous[axis] = whitened

    standardised = whitened / math.sqrt(state.variances[axis])
    stands_out = False
    for i in range(len(_WEIGHTS)):
        weight = _WEIGHTS[i]
        state.averages[axis, i] += weight * (standardised - state.averages[axis, i])
        stands_out |= state.averages[axis, i] ** 2 * (2 - weight) > state.limits[axis] ** 2 * weight
    return stands_out


@kernel
def _screen_blocks(
    state: Record,
    setup: Record,
    model: Record,
    rows: np.ndarray,
    first: int,
    block_rows: int,
    lookahead: int,
    stops: bool,
    conditions: np.ndarray,
) -> tuple[int, bool]:
    reader = state.reader
    for k in range(len(conditions)):
        end = first + block_rows
        read_block(reader, setup, model, rows, first, end, end - 1 + lookahead)
        first = end
        conditions[k] = reader.condition
        # A measured flow can be replaced by a modelled one; nothing bridges other gaps.
        if reader.condition == GLITCH or (reader.condition == GAP and model.is_flow_measured):
            state.unread += 1
        else:
            state.unread = 0
        is_due = state.unread >= _UNREAD_BLOCKS
        for axis in range(BALANCES):
            state.stands_out[axis] = _stands_out(state, axis)
            is_due |= state.stands_out[axis] != 0
        state.age += 1
        if is_due and stops:
            return k + 1, True
    return len(conditions), False
