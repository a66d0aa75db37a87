"""Importing this registers the Gymnasium environments, and loads neither Numba nor PyTorch."""

import gymnasium
import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "envs.random_faults": ["RandomFaults"],
        "envs.scripted_policies": ["Autopilot", "Listening", "Schedule"],
        "errors": ["InputError"],
        "vehicle.description": ["Vehicle"],
        "vehicle.dive_logs": ["fly_dive"],
        "vehicle.faults": ["Fault"],
        "vehicle.random_vehicles": ["random_vehicle"],
        "vehicle.sea": ["Sea"],
    },
)

gymnasium.register(
    "XRudderQuiz-v0",
    entry_point="auv_envs.envs.quiz.env:QuizEnv",
    vector_entry_point="auv_envs.envs.quiz.env:QuizVectorEnv",
    max_episode_steps=100,
)
gymnasium.register(
    "XRudderSeaQuiz-v0",
    entry_point="auv_envs.envs.quiz.env:QuizEnv",
    vector_entry_point="auv_envs.envs.quiz.env:QuizVectorEnv",
    max_episode_steps=100,
    kwargs={"data": "xrudder-sea", "window": 10, "servos": True},
)
gymnasium.register(
    "XRudder-v0",
    entry_point="auv_envs.envs.tracking.env:TrackingEnv",
    vector_entry_point="auv_envs.envs.tracking.env:TrackingVectorEnv",
    max_episode_steps=1200,
)
gymnasium.register(
    "XRudderProbe-v0",
    entry_point="auv_envs.envs.probing.env:ProbingEnv",
    vector_entry_point="auv_envs.envs.probing.env:ProbingVectorEnv",
)
gymnasium.register(
    "XRudderHard-v0",
    entry_point="auv_envs.envs.tracking.env:HardTrackingEnv",
    vector_entry_point="auv_envs.envs.tracking.env:HardTrackingVectorEnv",
    max_episode_steps=1200,
)
gymnasium.register(
    "XRudderProbeHard-v0",
    entry_point="auv_envs.envs.probing.env:HardProbingEnv",
    vector_entry_point="auv_envs.envs.probing.env:HardProbingVectorEnv",
)
