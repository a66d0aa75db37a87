"""Labelled dives: their schema, reading and simulating them, gaps and scaling."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "cases": ["Cases", "Dataset"],
        "catalogue": ["load_dataset"],
        "gaps": ["interpolate", "remove_at_random"],
        "inference": ["infer_schema"],
        "logs": ["read_log", "write_log"],
        "residuals": ["residuals_of"],
        "schema": ["Schema"],
    },
)
