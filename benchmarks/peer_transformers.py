"""transformers' side: the base model without its head, in padded batches of words that are sorted by length."""

import torch
from transformers import AutoModel, AutoTokenizer

from ours import Timed
from workloads import Workload

BATCH = 256


def word_vectors(work: Workload) -> Timed:
    torch.set_grad_enabled(False)
    model, words = AutoModel.from_pretrained(work.name, dtype=work.dtype), work.words()
    model.config.tie_last_hidden_states = False  # the last block's output, before the final norm
    tokenizer = AutoTokenizer.from_pretrained(work.name, padding_side="right")
    tokenizer.pad_token = tokenizer.eos_token

    def timed() -> torch.Tensor:
        encoded = tokenizer([f"{tokenizer.bos_token} {word}" for word in words], add_special_tokens=False).input_ids
        vectors = torch.empty(model.config.num_hidden_layers, len(words), model.config.hidden_size)
        for rows in torch.tensor(list(map(len, encoded))).argsort().split(BATCH):
            batch = tokenizer.pad({"input_ids": [encoded[row] for row in rows]}, return_tensors="pt")
            own = batch["attention_mask"][:, 1:, None]
            for layer, states in enumerate(
                model(**batch, output_hidden_states=True, use_cache=False).hidden_states[1:]
            ):
                vectors[layer, rows] = (states[:, 1:].float() * own).sum(1) / own.sum(1)
        return vectors

    return timed
