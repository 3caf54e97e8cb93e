"""Cases that are a whole Python process, from its start to the saved vectors."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from holdsup import Floats
from ours import Timed
from workloads import Workload

_START = "import json, sys, numpy; name, words = json.load(sys.stdin)\n"
_OURS = "import holdsup; vectors = holdsup.load(name).word_vectors(words, [0])[0]"
_TRANSFORMERS = """
from transformers import AutoModelForCausalLM, AutoTokenizer
table = AutoModelForCausalLM.from_pretrained(name).get_input_embeddings().weight.detach()
encoded = AutoTokenizer.from_pretrained(name)([" " + word for word in words], add_special_tokens=False).input_ids
vectors = [table[ids].float().mean(0).numpy() for ids in encoded]
"""


def ours(work: Workload) -> Timed:
    return _process(_OURS, work)


def transformers(work: Workload) -> Timed:
    return _process(_TRANSFORMERS, work)


def _process(script: str, work: Workload) -> Timed:
    given = json.dumps([work.name, work.words()]).encode()

    def timed() -> Floats:
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder, "vectors.npy")
            command = [sys.executable, "-c", f"{_START}{script}\nnumpy.save(sys.argv[1], vectors)", str(out)]
            subprocess.run(command, input=given, check=True, capture_output=True)
            return np.asarray(np.load(out))

    return timed
