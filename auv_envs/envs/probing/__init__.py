"""The probing task, in which an agent moves the blades to find a fault."""
