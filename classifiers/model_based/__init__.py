"""Names the failing part from the vehicle's physics."""
