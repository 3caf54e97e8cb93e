"""An experiment's result as an `.npz` file: its arrays, and one JSON entry for all else. No pickles."""

import io
import json
import os
from dataclasses import fields
from typing import Any

import numpy as np

_JSON = "__json__"


def dump_result(result: Any) -> bytes:
    """`result` is a dataclass whose fields are arrays and JSON values."""
    values = {field.name: getattr(result, field.name) for field in fields(result)}
    entries = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    rest = json.dumps({name: value for name, value in values.items() if name not in entries}, allow_nan=False)
    entries[_JSON] = np.frombuffer(rest.encode(), np.uint8)
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **entries)
    return buffer.getvalue()


def load_result(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The fields of a file in a report's `results/` folder."""
    with np.load(path, allow_pickle=False) as stored:
        values = dict(stored)
    rest = json.loads(values.pop(_JSON).tobytes())
    return {**rest, **values}
