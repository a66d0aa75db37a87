"""The Gymnasium environments. Build them with `gymnasium.make` or `gymnasium.make_vec`."""
