"""A finned vehicle: its description, its physics as Numba functions, and simulated dives."""
