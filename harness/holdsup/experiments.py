"""Running an experiment, or fetching its result from the cache."""

import hashlib
import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, get_type_hints

import numpy as np
from pydantic_core import to_jsonable_python

from holdsup.cache import Cache
from holdsup.errors import NotApplicable
from holdsup.report.format import Health
from holdsup.report.results import dump_result, restore_result
from holdsup.stimuli import Stimuli
from holdsup.versions import code_version

if TYPE_CHECKING:
    from holdsup.model import Model

_NOT_APPLICABLE = b"not applicable: "


class Experiments:
    """A result's key covers the code, the libraries, the model, and every argument of the experiment."""

    def __init__(self, cache: Cache, reuse: bool = True) -> None:
        self._cache, self._reuse = cache, reuse

    def run(
        self, function: Callable[..., Any], version: str, model: "Model", arguments: dict[str, Any]
    ) -> tuple[Any, bytes]:
        """The result and its stored form. A fresh result is read back too, so that it equals a cached one."""
        cache = self._cache_for(model)
        described = {name: _fingerprint(value) for name, value in arguments.items() if value is not model}
        key = self.key(model, [function.__qualname__, version, described])
        content = cache.get(key) if self._reuse else None
        if content is None:
            try:
                content = dump_result(function(**arguments))
            except NotApplicable as reason:
                content = _NOT_APPLICABLE + str(reason).encode()
            if model.health:
                cache.set(self.key(model, "health"), model.health.model_dump_json().encode())
            cache.set(key, content)
        if content.startswith(_NOT_APPLICABLE):
            raise NotApplicable(content.removeprefix(_NOT_APPLICABLE).decode())
        return restore_result(get_type_hints(function)["return"], content), content

    def health(self, model: "Model") -> Health | None:
        """As found when the weights were last loaded, in this run or in the one that filled the cache."""
        stored = self._cache_for(model).get(self.key(model, "health"))
        return model.health or (Health.model_validate_json(stored) if stored else None)

    def _cache_for(self, model: "Model") -> Cache:
        return self._cache if model.weights.identity else Cache(False)

    def key(self, model: "Model", what: Any) -> str:
        return json.dumps([code_version(), model.weights.identity, str(model.dtype), model.device.type, what])


def _fingerprint(argument: Any) -> Any:
    match argument:
        case Stimuli():
            return argument.source.sha256
        case np.random.Generator():
            return argument.bit_generator.state
        case _ if hasattr(argument, "__dataclass_fields__"):  # an earlier experiment's result
            return hashlib.sha256(dump_result(argument, compress=False)).hexdigest()
    return to_jsonable_python(argument)
