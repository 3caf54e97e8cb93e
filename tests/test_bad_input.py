"""Each gets one line that says what to do, and exit 2, before any weights are loaded."""

import pytest
from huggingface_hub import constants

from holdsup.model import Model


@pytest.fixture(autouse=True)
def no_long_work(monkeypatch):
    monkeypatch.setattr(Model, "runtime", property(lambda _: pytest.fail("weights were loaded")))


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["--model", "tiny:lama"], "choose a family from"),
        (["--model", "no such model"], "unknown model"),
        (["--model", "nobody/nothing"], "check the name"),
        (["--model", "./nowhere"], "not a folder with a config.json"),
        (["--model", ""], "unknown model"),
        (["--suite", "kikki"], "kiki, rhyme"),
        (["-k", "kiki.transfer.aurok"], "did you mean kiki.transfer.auroc?"),
        (["-k", "rhyme.probe or nothing"], "no claim matches 'nothing'"),
        (["-k", "kiki and"], "cannot read"),
        (["-k", "kiki", "--suite", "rhyme"], "leave no claim"),
        (["--model", "paper"], "run it alone"),
        (["--against", "nowhere"], "cannot read nowhere"),
        (["--quik"], "holdsup --help"),
        (["--dtype", "int4"], "choose from auto"),
        (["--device", "gpu7"], "leave out --device"),
        (["--seed", "-1"], "whole number"),
        (["--set", "promt=x"], "rhyme.prompt"),
        (["--set", "prompt=no slot"], "<word>"),
        (["--set", "heads=17"], "LAYER.HEAD"),
        (["--set", "ranking_pairs=many"], "integer"),
    ],
)
def test_bad_usage(run, arguments, phrase):
    finished = run("--model", "tiny:gpt2", *arguments)
    finished.assert_refused(phrase)
    assert not finished.folder.exists()


@pytest.mark.parametrize(
    ("status", "code", "phrase"),
    [
        (401, "GatedRepo", "accept its licence"),
        (404, "RepoNotFound", "unknown model"),
        (404, "RevisionNotFound", "no revision"),
    ],
)
def test_the_hubs_refusals(run, monkeypatch, serve, status, code, phrase):
    address = serve(lambda _: (status, {"X-Error-Code": code}, b""))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}")
    run("--model", "some/model@v2").assert_refused(phrase)


@pytest.mark.parametrize(
    ("changes", "phrase"),
    [
        ({"model_type": "bert", "architectures": ["BertModel"]}, "not a causal language model"),
        ({"model_type": "t5", "architectures": ["T5ForConditionalGeneration"]}, "not a causal language model"),
        ({"architectures": ["LlamaForSequenceClassification"]}, "not a causal language model"),
        ({"quantization_config": {"quant_method": "gptq", "bits": 4}}, "quantised"),
        ({"intermediate_size": 65}, "another shape"),
    ],
)
def test_unsuitable_checkpoints(run, copy_of, edit_json, changes, phrase):
    folder = copy_of("tiny:llama")
    edit_json(folder / "config.json", **changes)
    run("--model", folder).assert_refused(phrase)


def test_a_missing_tensor_is_named_even_when_no_claim_needs_it(run, copy_of, edit_weights):
    folder = copy_of("tiny:llama")
    with edit_weights(folder) as weights:
        del weights["model.layers.1.mlp.up_proj.weight"]
    run("--model=tiny:gpt2", "--model", folder, "-k", "kiki.embedding.auroc").assert_refused(
        "layers.1.mlp.up_proj.weight"
    )


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "tokenizer.json"])
def test_a_file_that_is_cut_short(run, copy_of, name):
    folder = copy_of("tiny:llama")
    content = (folder / name).read_bytes()
    (folder / name).write_bytes(content[: len(content) // 2])
    run("--model", folder).assert_refused("cannot read the")


@pytest.mark.parametrize("name", ["tiny:llama", "tiny:gpt2"])
def test_a_folder_without_its_tokenizer(run, copy_of, name):
    folder = copy_of(name)
    for path in folder.glob("tokenizer*"):
        path.unlink()
    run("--model", folder).assert_refused("cannot read the tokenizer")


def test_a_checkpoints_code_runs_only_when_trusted(run, copy_of, edit_json, tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    folder, witness = copy_of("tiny:llama"), tmp_path / "ran"
    (folder / "own.py").write_text(
        f"import transformers as t\nopen({str(witness)!r}, 'w').close()\n"
        "class Config(t.LlamaConfig):\n    model_type = 'own'\n"
        "class OwnForCausalLM(t.LlamaForCausalLM):\n    config_class = Config\n"
    )
    edit_json(
        folder / "config.json",
        model_type="own",
        auto_map={"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.OwnForCausalLM"},
    )
    run("--model", folder, "-k", "kiki.embedding.auroc").assert_refused("--trust-remote-code")
    assert not witness.exists()
    assert run("--model", folder, "-k", "kiki.embedding.auroc", "--trust-remote-code").code == 0
    assert witness.exists()


@pytest.mark.parametrize("out", ["file", "file/below"])
def test_an_out_that_cannot_be_written(run, tmp_path, out):
    (tmp_path / "file").write_text("mine")
    run("--model", "tiny:gpt2", out=tmp_path / out).assert_refused("choose another --out")
    assert (tmp_path / "file").read_text() == "mine"


@pytest.mark.parametrize("name", ["report.json", "report.md", "report.html"])
def test_somebody_elses_report_is_not_overwritten(run, tmp_path, name):
    (tmp_path / name).write_text('{"mine": 1}')
    run("--model", "tiny:gpt2", out=tmp_path).assert_refused("not a holdsup report", "move it")
    assert (tmp_path / name).read_text() == '{"mine": 1}'
