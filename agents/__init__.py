"""The DQN-D policy, and Stable-Baselines3 algorithms as diagnosers and as control policies."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "diagnosers": ["DQND", "QuizAgent"],
        "dropout_policy": ["DQNDPolicy"],
        "entry": ["Entry", "PolicyLearner"],
        "policy_comparison": ["compare_policies"],
        "policy_run": ["PolicyRun"],
        "policy_training": ["train_policy"],
        "vec_env": ["SB3VecEnv"],
    },
)
