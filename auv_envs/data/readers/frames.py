"""The `X` that users hand to an estimator, which may be a list of DataFrames."""

from typing import Any

from auv_envs.data.cases import Collection, DiveList, as_collection
from auv_envs.data.schema import Schema
from auv_envs.errors import InputError


def is_frames(X: Any) -> bool:
    return isinstance(X, list | tuple) and len(X) > 0 and hasattr(X[0], "columns")


def as_arrays(X: Any, schema: Schema | None) -> tuple[Collection, Schema | None]:
    """`X` as arrays, and their schema. DataFrames are read like log files.

    Without a `schema`, DataFrames decide their own, and a `DiveList` brings one.
    """
    if hasattr(X, "columns"):
        raise InputError("one DataFrame is one dive; pass a list of them")
    if isinstance(X, DiveList):
        if schema is None:
            return as_collection(X), X.schema
        if (X.schema.rate, X.schema.degrees) != (schema.rate, schema.degrees):
            raise InputError("the steps of this pipeline have different schemas; give them one")
        channels = X.schema.indices(schema.channels)
        return as_collection([dive[channels] for dive in X]), schema
    if is_frames(X):
        # Arrays can do without loading the readers.
        from auv_envs.data.readers.logs import read_log
        from auv_envs.data.readers.schema_detection import infer_schema

        schema = schema or infer_schema(X)
        X = [read_log(frame, schema) for frame in X]
    return as_collection(X), schema
