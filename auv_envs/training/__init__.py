"""What diagnosers and policies share: parameters, seeds, logging and the run folder."""
