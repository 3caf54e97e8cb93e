"""An experiment's result as an `.npz` file: its arrays, and one JSON entry for all else. No pickles."""

import io
import json
import os
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np
from pydantic import TypeAdapter

from holdsup.errors import InputError

_JSON = "__json__"


def dump_result(result: Any, compress: bool = True) -> bytes:
    """`result` is a dataclass whose fields are arrays and JSON values."""
    try:
        values = {field.name: getattr(result, field.name) for field in fields(result)}
        entries = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        rest = json.dumps({name: value for name, value in values.items() if name not in entries}, allow_nan=False)
    except TypeError as error:
        advice = "return a dataclass of NumPy arrays and JSON values"
        raise InputError(f"cannot save an experiment's {type(result).__name__} ({error}): {advice}") from None
    entries[_JSON] = np.frombuffer(rest.encode(), np.uint8)
    buffer = io.BytesIO()
    (np.savez_compressed if compress else np.savez)(buffer, allow_pickle=False, **entries)
    return buffer.getvalue()


def save_result(result: Any, path: str | os.PathLike[str]) -> None:
    """Write a result, such as a sweep's, for `load_result`."""
    Path(path).write_bytes(dump_result(result))


def load_result(path: str | os.PathLike[str] | io.BytesIO) -> dict[str, Any]:
    """The fields of a file in a report's `results/` folder."""
    with np.load(path, allow_pickle=False) as stored:
        values = dict(stored)
    rest = json.loads(values.pop(_JSON).tobytes())
    return {**rest, **values}


def restore_result(kind: type, content: bytes) -> Any:
    """The dataclass again, with its tuples, which JSON stores as lists."""
    values = load_result(io.BytesIO(content))
    return kind(
        **{k: v if isinstance(v, np.ndarray) else _adapter(kind, k).validate_python(v) for k, v in values.items()}
    )


@cache
def _adapter(kind: type, field: str) -> TypeAdapter[Any]:
    return TypeAdapter(get_type_hints(kind)[field])
