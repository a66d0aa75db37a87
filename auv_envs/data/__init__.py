"""Labelled dives: their schema, reading and simulating them, gaps and scaling."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "cases": ["Cases"],
        "datasets.dataset": ["Dataset"],
        "datasets.catalogue": ["load_dataset", "load_healthy"],
        "datasets.simulated_logs": ["simulate_logs"],
        "datasets.twins": ["identify"],
        "transforms.gaps": ["interpolate", "remove_at_random"],
        "readers.schema_detection": ["infer_schema"],
        "readers.logs": ["read_dive", "read_log", "read_recording", "write_log"],
        "transforms.residuals": ["residuals_of"],
        "schema": ["Channel", "Schema"],
    },
)
