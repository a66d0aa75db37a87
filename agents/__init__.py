"""The DQN-D policy, and Stable-Baselines3 algorithms as diagnosers and as control policies."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "policy_run": ["PolicyRun", "train_policy"],
        "diagnosers": ["DQND", "QuizAgent"],
        "dropout_policy": ["DQNDPolicy"],
        "vec_env": ["SB3VecEnv"],
    },
)
