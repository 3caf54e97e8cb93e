"""TransformerLens as an independent oracle."""

import numpy as np
import pytest
import torch
from transformer_lens import patching
from transformer_lens.model_bridge import TransformerBridge


@pytest.mark.parametrize("name", ["tiny:llama", "tiny:gpt2", "planted"])
def test_head_sweep_agrees(built, name):
    model = built(name)
    prompt = "words that go with <word> are"
    clean, corrupt = model.tokenizer.fill(prompt, ["time", "day"]), model.tokenizer.fill(prompt, ["man", "world"])
    answers = np.array([[ids[0] for ids in model.tokenizer.pieces(pair)] for pair in (["say", "can"], ["way", "old"])])
    ours = model.patch(clean, corrupt, answers, model.heads).patched

    def logit_difference(logits):
        chosen = logits[:, -1].gather(1, torch.from_numpy(answers))
        return (chosen[:, 0] - chosen[:, 1]).mean()

    bridge = TransformerBridge.boot_transformers(str(model.checkpoint.source.folder), device="cpu")
    with torch.no_grad():
        _, cache = bridge.run_with_cache(torch.tensor([p.ids for p in clean]))
        corrupt_ids = torch.tensor([p.ids for p in corrupt])
        theirs = patching.get_act_patch_attn_head_out_all_pos(bridge, corrupt_ids, cache, logit_difference)
    assert theirs.std() > 0.01
    np.testing.assert_allclose((ours[..., 0] - ours[..., 1]).mean(1), theirs.flatten(), atol=1e-4)
