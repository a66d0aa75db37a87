"""The X-rudder vehicle: its description, and its physics as Numba functions."""
