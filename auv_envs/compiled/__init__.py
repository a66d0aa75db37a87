"""The set-up that every Numba kernel shares: compilation, threads and random streams."""
