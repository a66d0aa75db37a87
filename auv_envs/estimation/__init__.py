"""Observers and filters. They see logs and a vehicle file, never the simulator's true state."""
