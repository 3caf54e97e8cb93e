"""The package as a user installs it. `make test-wheel` names this file; no other run collects it."""

import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path
from zipfile import ZipFile

import pytest

ROOT = Path(__file__).parents[1]
PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")

pytestmark = pytest.mark.download


def call(*command, cwd=None):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHONPATH", "GIT_"))}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Environment:
    """A new one. It borrows this one's libraries by path, which leaves out an editable holdsup."""

    def __init__(self, folder, requirement):
        venv.create(folder, symlinks=True)
        self.python, self.holdsup = folder / "bin" / "python", folder / "bin" / "holdsup"
        (self.packages,) = folder.glob("lib/*/site-packages")
        self.install(requirement)
        (self.packages / "borrowed.pth").write_text("\n".join(p for p in sys.path if p.endswith("site-packages")))

    def install(self, requirement):
        call(*PIP, "--python", self.python, "install", "--no-deps", "--no-compile", requirement)

    def files(self):
        found = [path for path in (self.packages / "holdsup").rglob("*") if path.is_file() and path.suffix != ".pyc"]
        return {path.relative_to(self.packages): path.read_bytes() for path in found}

    def rows(self, folder, *arguments):
        call(self.holdsup, "run", "--quick", "--out=out", *arguments, cwd=folder)
        return json.loads((folder / "out" / "report.json").read_bytes())["results"]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a repository of its own, so that edits count and the build leaves nothing behind."""
    folder = tmp_path_factory.mktemp("repository")
    for name in call("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=Snapshot"]):
        call("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *step, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    call(*PIP, "wheel", "--no-deps", repository, cwd=(folder := tmp_path_factory.mktemp("wheel")))
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def from_wheel(wheel, tmp_path_factory):
    return Environment(tmp_path_factory.mktemp("from-wheel"), wheel)


@pytest.fixture(scope="module")
def from_git(repository, tmp_path_factory):
    return Environment(tmp_path_factory.mktemp("from-git"), f"git+{repository.as_uri()}")


def test_the_wheel_adds_one_name(wheel, from_wheel, tmp_path):
    assert {name.split("/")[0] for name in ZipFile(wheel).namelist() if ".dist-info/" not in name} == {"holdsup"}
    found = call(from_wheel.python, "-c", "import holdsup.claims as c; print(c.__file__)", cwd=tmp_path)
    assert Path(found.strip()).is_relative_to(from_wheel.packages)


def test_both_ways_install_the_same_files(from_wheel, from_git):
    """So what works from one works from the other, and no run is needed twice."""
    assert from_wheel.files() == from_git.files()


def test_every_suite_runs_on_planted(from_wheel, tmp_path):
    claims = [claim["id"] for claim in json.loads(call(from_wheel.holdsup, "list", "--json", cwd=tmp_path))]
    suites = {claim.partition(".")[0] for claim in claims}
    assert suites == {path.parent.name for path in ROOT.glob("claims/*/__init__.py")}
    rows = from_wheel.rows(tmp_path, "--model=planted", *(f"--suite={suite}" for suite in suites))
    assert [row["claim"] for row in rows] == claims
    assert "<svg" in (tmp_path / "out" / "report.html").read_text("utf-8")


def test_a_small_run_on_gpt2(from_git, tmp_path):
    (row,) = from_git.rows(tmp_path, "--model=openai-community/gpt2", "-k", "kiki.transfer.auroc", "--no-html")
    assert row["value"] > 0.5


def test_a_new_suite_installs_and_runs_by_its_name(from_git, tmp_path):
    call(from_git.holdsup, "new", "my-paper", cwd=tmp_path)
    from_git.install(tmp_path / "my-paper")
    shutil.rmtree(tmp_path / "my-paper")
    (row,) = from_git.rows(tmp_path, "--model=planted", "--suite=my-paper", "--no-html")
    assert (row["claim"], row["verdict"]) == ("my-paper.embedding.auroc", "pass")


def test_another_projects_pytest_run_is_unchanged(from_wheel, tmp_path):
    (tmp_path / "conftest.py").write_text("def pytest_addoption(parser):\n    parser.addoption('--model')\n")
    (tmp_path / "test_theirs.py").write_text(
        "import sys\ndef test_theirs(request):\n"
        "    assert request.config.option.model == 'theirs'\n    assert 'holdsup' not in sys.modules\n"
    )
    assert "1 passed" in call(from_wheel.python, "-m", "pytest", "--model=theirs", cwd=tmp_path)
