"""RF-MICE and the other imputers."""
