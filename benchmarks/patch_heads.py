"""The exact sweep of all attention heads: holdsup beside TransformerLens's own, alternating in one process."""

import argparse
import statistics
import time
from collections.abc import Callable

import numpy as np
import pandas as pd
import torch
from transformer_lens import patching
from transformer_lens.model_bridge import TransformerBridge

import holdsup

PROMPT = "Here are a few examples of words\nthat rhyme with <word>:"
# Clean word, corrupt word, and a rhyme for each.
PAIRS = [
    ("clean", "track", "keen", "back"),
    ("light", "store", "night", "more"),
    ("cat", "blue", "hat", "true"),
    ("rain", "bell", "train", "shell"),
    ("ring", "boat", "sing", "coat"),
    ("sun", "tree", "run", "free"),
    ("book", "cake", "look", "make"),
    ("hot", "bed", "pot", "red"),
]
TOLERANCE = 1e-4  # on the mean logit difference

Sweep = Callable[[], holdsup.Floats]


def sweeps(name: str) -> tuple[Sweep, Sweep]:
    """Ours and theirs. Each gives the mean patched logit difference for every head; loading is not timed."""
    model = holdsup.Model(name, device="cpu", dtype="float32")
    clean, corrupt = (model.tokenizer.fill(PROMPT, [pair[side] for pair in PAIRS]) for side in (0, 1))
    answers = np.array([[ids[0] for ids in model.tokenizer.pieces(pair[2:])] for pair in PAIRS])
    model.top_tokens(clean)

    def ours() -> holdsup.Floats:
        patched = model.patch(clean, corrupt, answers, model.heads).patched
        return np.asarray((patched[..., 0] - patched[..., 1]).mean(1))

    bridge = TransformerBridge.boot_transformers(name, device="cpu", dtype=torch.float32)
    clean_ids, corrupt_ids = (torch.tensor([prompt.ids for prompt in side]) for side in (clean, corrupt))
    with torch.no_grad():
        bridge(clean_ids)

    def logit_difference(logits: torch.Tensor) -> torch.Tensor:
        chosen = logits[:, -1].gather(1, torch.from_numpy(answers))
        return (chosen[:, 0] - chosen[:, 1]).mean()

    def theirs() -> holdsup.Floats:
        with torch.no_grad():
            _, cache = bridge.run_with_cache(clean_ids, names_filter=lambda hook: hook.endswith("hook_z"))
            table = patching.get_act_patch_attn_head_out_all_pos(bridge, corrupt_ids, cache, logit_difference)
        return np.asarray(table.flatten())

    return ours, theirs


def timed(sweep: Sweep) -> tuple[float, holdsup.Floats]:
    start = time.perf_counter()
    values = sweep()
    return time.perf_counter() - start, values


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--out", help="also write the result to this CSV file")
    arguments = parser.parse_args()

    ours, theirs = sweeps(arguments.model)
    rounds = [(*timed(ours), *timed(theirs)) for _ in range(arguments.rounds)]
    our_seconds, our_values, their_seconds, their_values = zip(*rounds, strict=True)
    difference = float(np.abs(np.array(our_values) - np.array(their_values)).max())
    if not difference <= TOLERANCE:
        raise SystemExit(f"the values differ by {difference:.1e}, so the times do not count")
    row = {
        "case": "patch_heads",
        "peer": "transformer_lens",
        "ratio": round(statistics.median(their_seconds) / statistics.median(our_seconds), 1),
        "seconds": round(statistics.median(our_seconds), 2),
        "peer_seconds": round(statistics.median(their_seconds), 2),
        "largest_difference": f"{difference:.1e}",
        "model": arguments.model,
    }
    table = pd.DataFrame([row])
    print(table.to_string(index=False))
    if arguments.out:
        table.to_csv(arguments.out, index=False)


if __name__ == "__main__":
    main()
