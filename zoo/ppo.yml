# RL Zoo settings; docs/environments.md has the command.
XRudderQuiz-v0: &quiz
  policy: MlpPolicy
  policy_kwargs: "dict(net_arch=[128, 128], activation_fn=nn.ReLU)"
  n_timesteps: 400000
  n_envs: 16
  n_steps: 128
  batch_size: 512
  n_epochs: 4
  gamma: 0.0
  ent_coef: 0.05
  learning_rate: lin_0.003

XRudderSeaQuiz-v0:
  <<: *quiz
  n_timesteps: 2000000
  learning_rate: lin_0.001

XRudder-v0: &tracking
  <<: *quiz
  policy_kwargs: "dict(net_arch=[128, 128], activation_fn=nn.ReLU, log_std_init=-0.9)"
  n_timesteps: 12000000
  n_steps: 512
  batch_size: 2048
  n_epochs: 3
  gamma: 0.995
  ent_coef: 0.0
  learning_rate: lin_0.001
  normalize: "dict(norm_obs=False, norm_reward=True)"

XRudderProbe-v0: &probing
  <<: *quiz
  n_timesteps: 12000000
  n_steps: 2048
  batch_size: 4096
  gamma: 1.0
  gae_lambda: 0.8
  ent_coef: 0.005

XRudderHard-v0:
  <<: *tracking
  frame_stack: 4

XRudderProbeHard-v0:
  <<: *probing
  frame_stack: 8
