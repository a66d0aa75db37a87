# RL Zoo settings; docs/environments.md has the command.
XRudderQuiz-v0: &quiz
  policy: agents.DQNDPolicy
  policy_kwargs: "dict(dropout=0.2)"
  n_timesteps: 200000
  n_envs: 32
  gamma: 0.0
  learning_rate: lin_0.003
  batch_size: 256
  buffer_size: 200000
  learning_starts: 512
  train_freq: 1
  exploration_fraction: 0.2

XRudderSeaQuiz-v0:
  <<: *quiz
  n_timesteps: 1000000
  learning_rate: lin_0.001
