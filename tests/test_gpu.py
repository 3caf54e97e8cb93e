"""What only a GPU can show. These skip without one."""

import warnings

import numpy as np
import pytest
import torch
from accelerate import dispatch_model
from transformers import AutoModelForCausalLM

import holdsup
from holdsup import Head, Mlp, Query, methods
from holdsup.cli.doctor import findings
from holdsup.engine.network import Network, Shortcut
from holdsup.models import tiny

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.accelerator.is_available(), reason="no GPU")]
cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA")


def every_reading(model, words=("time", "day", "man", "way")):
    prompts = model.tokenizer.fill("it is <word> to go", words)
    edits = model.steering(1, np.ones((len(words), 32))) + model.mean_ablation({Head(2, 1): [-1]}, prompts)
    edits += model.ablation([Head(1, 0), Mlp(2)])
    return [
        model.word_vectors(prompts, [0, 1, 3]),
        model.token_logits(prompts, [5, 9], edits),
        model.token_logits(prompts, [5, 9], model.edit(Mlp(2), torch.neg, on_word=True), normalise=True),
        model.top_tokens_under(prompts, [edits, model.ablation([Head(2, 0)])], 2),
        model.generate(prompts, 3),
        model.attention(prompts, model.heads),
        model.head_results(prompts, Head(2, 1)).z,
        model.layer_weights(2).value,
        model.lens(np.ones((2, 32))),
        model.gradients(prompts, [5, 9], model.heads).gradients,
        model.patch(prompts, prompts[::-1], [5, 9], model.heads).patched,
        model.patch(prompts, prompts[::-1], [5, 9], model.heads, paths_to=[Query(2, 0)], on_word=True).patched,
    ]


def assert_agree(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-3)


@pytest.mark.parametrize("name", ["tiny:llama", "tiny:gpt2", "tiny:olmo2"])
def test_a_gpu_is_used_without_a_flag_and_agrees_with_the_cpu(name):
    model = holdsup.load(name)
    assert_agree(every_reading(model), every_reading(holdsup.load(name, device="cpu")))
    assert model.runtime.network.device.type != "cpu"


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_every_check_and_shortcut_holds(family, dtype):
    model = holdsup.load(f"tiny:{family}", dtype=dtype)
    assert {check: finding.detail for check, finding in findings(model).items() if not finding.holds} == {}
    assert model.runtime.network.shortcuts == set(Shortcut)


def test_a_run_gives_the_cpus_verdicts(run, tmp_path):
    arguments = ("--model=planted", "--quick", "-k", "not human and not letter_counts")
    gpu, cpu = run(*arguments).report, run(*arguments, "--device=cpu", out=tmp_path / "cpu").report
    assert gpu["models"][0]["device"] != "cpu"
    assert [row["verdict"] for row in gpu["results"]] == [row["verdict"] for row in cpu["results"]]
    values = [[row["value"] or 0 for row in report["results"]] for report in (gpu, cpu)]
    np.testing.assert_allclose(*values, atol=0.02)


def test_the_probe_is_the_same():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(400, 30)).astype(np.float32)
    labels = inputs[:, :5] + rng.normal(size=(400, 5)) > 0
    gpu, cpu = (methods.fit_probe(inputs, labels, 1, device) for device in (holdsup.load("tiny:gpt2").device, "cpu"))
    np.testing.assert_allclose(gpu.weights, cpu.weights, atol=0.02)


@cuda
@pytest.mark.parametrize("name", ["tiny:llama", "tiny:gpt2"])
def test_no_batch_waits_for_the_device(name, monkeypatch):
    """The host waits no more often while batches are queued than if there were only one."""
    model, waits = holdsup.load(name), []
    every_reading(model)
    monkeypatch.setattr("holdsup.engine.transfer.to_numpy", lambda values: np.zeros(values.shape))  # the one fetch
    for rows in (99, 1):
        monkeypatch.setattr(Network, "rows_per_batch", lambda *_, rows=rows: rows)
        with warnings.catch_warnings(record=True) as running:
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode("warn")
            try:
                every_reading(model)
            finally:
                torch.cuda.set_sync_debug_mode("default")
        waits.append([f"{w.filename}:{w.lineno}" for w in running if "called a synchronizing" in str(w.message)])
    assert waits[0], "reading a layer's weights does wait, so the count works"
    assert waits[1] == waits[0]


@cuda
def test_batches_follow_the_free_memory_and_shrink_when_it_runs_out():
    model = holdsup.load("tiny:llama")
    prompts = model.tokenizer.fill("it is <word> to go", ["time", "day"] * 5000)
    expected = model.token_logits(prompts, [5, 9], normalise=True)
    roomy = model.runtime.network.rows_per_batch(1, 1)
    torch.cuda.empty_cache()
    taken = torch.empty(torch.cuda.mem_get_info()[0] - 150 * 2**20, dtype=torch.uint8, device="cuda")
    try:
        np.testing.assert_allclose(model.token_logits(prompts, [5, 9], normalise=True), expected, atol=1e-4)
        assert model.runtime.network.rows_per_batch(1, 1) < roomy
        assert holdsup.load("tiny:llama").runtime.network.rows_per_batch(1, 1) < roomy
    finally:
        del taken
        torch.cuda.empty_cache()


@cuda
def test_blocks_on_two_devices(built):
    """As when a model is spread over GPUs. The CPU stands in for the second one."""
    theirs = AutoModelForCausalLM.from_pretrained(built("tiny:llama").weights.source.folder)
    first = ("model.embed_tokens", "model.rotary_emb", "model.layers.0", "model.layers.1")
    places = {**dict.fromkeys(first, 0), **dict.fromkeys(("model.layers.2", "model.norm", "lm_head"), "cpu")}
    model = holdsup.load(dispatch_model(theirs, places, main_device="cpu", skip_keys="past_key_values"))
    assert_agree(every_reading(model), every_reading(holdsup.load("tiny:llama", device="cpu")))
    assert {weight.device.type for weight in model.runtime.network.model.parameters()} == {"cpu", "cuda"}
    assert model.health.shortcuts_off == {}


@cuda
def test_a_training_loops_tf32_is_set_aside():
    expected = every_reading(holdsup.load("tiny:llama"))[1]
    torch.set_float32_matmul_precision("high")
    try:
        np.testing.assert_allclose(every_reading(holdsup.load("tiny:llama"))[1], expected, atol=1e-6)
        assert torch.get_float32_matmul_precision() == "high"
    finally:
        torch.set_float32_matmul_precision("highest")
