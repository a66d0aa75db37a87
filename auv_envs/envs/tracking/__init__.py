"""The tracking task, in which an agent steers a vehicle whose blades may fail."""
