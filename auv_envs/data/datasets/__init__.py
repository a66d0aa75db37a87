"""Collections of dives: folders, labels tables, simulated sets and their splits."""
