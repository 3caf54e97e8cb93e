"""A checkpoint on disk: what can be known, and refused, without loading its weights."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from transformers.models.auto import modeling_auto

from holdsup.errors import InputError, one_line
from holdsup.models.sources import find
from holdsup.models.tokenizer import Tokenizer

# Otherwise transformers asks a bot to open a pull request on any repository with only .bin weights.
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")

_OTHER_TASK = re.compile(r"For(?!CausalLM|ConditionalGeneration)[A-Z]")


class Checkpoint:
    """Opening one reads only its config and tokenizer. `skeleton` fetches and vets the weights."""

    def __init__(self, name: str, *, seed: int = 0, trust_remote_code: bool = False) -> None:
        self.name, self.trusted = name, trust_remote_code
        self.source = find(name, seed)
        self._location = self.source.hub_id or str(self.source.folder)
        self._options: dict[str, Any] = {
            "revision": self.source.commit or "main",
            "trust_remote_code": trust_remote_code,
        }
        with self._reading("config"):
            self.config: Any = AutoConfig.from_pretrained(self._location, **self._options)
        self._refuse_unsupported()
        with self._reading("tokenizer"):
            wrapper = AutoTokenizer.from_pretrained(self._location, **self._options)
            self.tokenizer = Tokenizer(wrapper, self.source.folder / "tokenizer.json")

    @cached_property
    def skeleton(self) -> Any:
        """The model's modules with no weights in them."""
        skeleton = self.load("meta", "auto")
        rows = skeleton.get_input_embeddings().weight.shape[0]
        if self.tokenizer.start >= rows:
            raise InputError(f"{self.name} has another model's tokenizer: save its own beside the weights")
        return skeleton

    def load(self, device: str, dtype: torch.dtype | str) -> Any:
        with self._reading("weights"):
            loaded: Any = AutoModelForCausalLM.from_pretrained(
                self._location,
                device_map=device,
                dtype=dtype,
                output_loading_info=True,
                ignore_mismatched_sizes=True,  # so that they are listed, and refused below by name
                **self._options,
            )
        model, found = loaded
        # transformers fills these with random values, which would then be measured as findings.
        absent = sorted({*found["missing_keys"], *(key for key, *_ in found["mismatched_keys"])})
        if absent:
            more = f" and {len(absent) - 1} more" if len(absent) > 1 else ""
            raise InputError(
                f"{self.name} is missing the tensor {absent[0]}{more}, or has it in another shape: "
                "download or save the checkpoint again"
            )
        return model.eval().requires_grad_(False)

    @cached_property
    def weight_files(self) -> list[Path]:
        """The files that transformers loads, in its order of preference."""
        self.skeleton  # noqa: B018 - downloads them
        folder = self.source.folder
        for name in ("model.safetensors", "pytorch_model.bin"):
            if (folder / name).is_file():
                return [folder / name]
            if (index := folder / f"{name}.index.json").is_file():
                shards = set(json.loads(index.read_bytes())["weight_map"].values())
                return [folder / shard for shard in sorted(shards)]
        raise InputError(f"{self.name} has no model.safetensors: write it again with save_pretrained")

    @cached_property
    def weights_sha256(self) -> str:
        """The weights file's SHA-256; for shards, the SHA-256 of their hex digests in name order."""
        digests = [self._sha256(path) for path in self.weight_files]
        return digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()

    @cached_property
    def settings_sha256(self) -> str:
        """A hash of the small files beside the weights: the config, the tokenizer, and any code."""
        endings = (".json", ".jinja", ".model", ".py", ".txt")
        paths = sorted(path for path in self.source.folder.iterdir() if path.suffix in endings and path.is_file())
        return hashlib.sha256("".join(path.name + self._sha256(path) for path in paths).encode()).hexdigest()

    def read_embeddings(self) -> torch.Tensor | None:
        """The embedding table straight from its file, if exactly one stored tensor can be it."""
        table = self.skeleton.get_input_embeddings().weight
        name = next(name for name, weight in self.skeleton.named_parameters() if weight is table)
        # Files and classes often differ in their prefixes ("transformer.", "model.language_model.").
        ending = name.split(".")[-2:]
        matches: list[torch.Tensor] = []
        for path in self.weight_files:
            if path.suffix == ".safetensors":
                with safe_open(path, "pt") as stored:
                    keys = stored.keys()
                    matches += [stored.get_tensor(key) for key in keys if key.split(".")[-2:] == ending]
        return matches[0] if [match.shape for match in matches] == [table.shape] else None

    def _sha256(self, path: Path) -> str:
        blob = path.resolve().name
        if self.source.hub_id and re.fullmatch("[0-9a-f]{64}", blob):
            return blob  # the hub's cache names large files by their SHA-256
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def _refuse_unsupported(self) -> None:
        config, kind = self.config, self.config.model_type
        has_causal_class = kind in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES or "AutoModelForCausalLM" in getattr(
            config, "auto_map", {}
        )
        encoder = kind in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES and not getattr(config, "is_decoder", False)
        saved_as = (config.architectures or [kind])[0]
        if not has_causal_class or encoder or config.is_encoder_decoder or _OTHER_TASK.search(saved_as):
            raise InputError(
                f"{self.name} is not a causal language model (it is a {saved_as}): "
                "choose a decoder such as openai-community/gpt2"
            )
        if getattr(config, "quantization_config", None):
            raise InputError(f"{self.name} is quantised: use the checkpoint that it was made from")

    @contextmanager
    def _reading(self, part: str) -> Iterator[None]:
        try:
            yield
        except (InputError, torch.OutOfMemoryError):
            raise
        except Exception as error:  # transformers has no common class for a bad checkpoint
            if "trust_remote_code" in str(error):
                advice = "needs its own code: read that code, then pass --trust-remote-code"
                raise InputError(f"{self.name} {advice}") from error
            advice = "download or save the checkpoint again"
            raise InputError(f"cannot read the {part} of {self.name} ({one_line(error)}): {advice}") from error
