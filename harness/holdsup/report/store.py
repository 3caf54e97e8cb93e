"""A report's folder: reading it, and replacing it only by a whole new one."""

import hashlib
import json
import os
import secrets
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from filelock import FileLock
from pydantic import ValidationError

from holdsup.errors import InputError
from holdsup.report.format import FORMAT, Report
from holdsup.report.markdown import HEADING, render_markdown

_PAGE_MARK = '<meta name="generator" content="holdsup">'
_IN_THE_WAY = "; it would be overwritten: move it, or choose another --out"


def load_report(path: str | os.PathLike[str]) -> Report:
    """Open a `report.json`, or the folder that holds one."""
    file = Path(path) / "report.json" if Path(path).is_dir() else Path(path)
    try:
        stored = json.loads(file.read_bytes())
        if isinstance(stored, dict) and isinstance(version := stored.get("format"), int) and version > FORMAT:
            raise InputError(f"{file} has format {version}, from a newer holdsup: upgrade to open it")
        return Report.model_validate(stored)
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "top level"
        raise InputError(f"{file} is not a holdsup report ({place}: {first['msg']})") from None
    except ValueError as error:
        raise InputError(f"{file} is cut short or is not JSON ({error})") from None


def new_folder() -> Path:
    return Path(f"reports/{datetime.now():%Y-%m-%d-%H%M%S}-{secrets.token_hex(2)}")


def require_writable(out: Path) -> None:
    """Refuse, before any long work, a folder that cannot be written or whose report is somebody else's."""
    with _writing(out, create=False):
        for folder in (out, out / "results"):
            nearest = next(p for p in (folder, *folder.parents) if p.exists() or p.is_symlink())
            tempfile.TemporaryFile(dir=nearest).close()
        _require_ours(out / "report.md", HEADING)
        _require_ours(out / "report.html", _PAGE_MARK)
    if (out / "report.json").exists():
        try:
            load_report(out)
        except InputError as error:
            raise InputError(f"{error}{_IN_THE_WAY}") from None


def result_file_name(experiment: str, content: bytes) -> str:
    """Named by content, so that writing a new run's files cannot damage the old report."""
    return f"{experiment}-{hashlib.sha256(content).hexdigest()[:16]}.npz"


def save_report(report: Report, result_files: Mapping[str, bytes], out: Path, page: str | None = None) -> Path:
    """Returns the folder, which is `out/partial` for a partial report that would replace a whole one."""
    files = {
        **{f"results/{name}": content for name, content in result_files.items()},
        **({"report.html": page.encode()} if page else {}),
        "report.md": render_markdown(report).encode(),
        "report.json": report.model_dump_json(indent=1).encode() + b"\n",  # last, since it names the others
    }
    with _writing(out), FileLock(out / ".lock"):
        previous = load_report(out) if (out / "report.json").exists() else None
        if previous and previous.complete and not report.complete:
            require_writable(out / "partial")
            return save_report(report, result_files, out / "partial", page)
        write_files(files, out)
        old_results = {name for model in (previous.models if previous else []) for name in model.result_files.values()}
        outdated = [path for path in out.glob("results/*") if path.name in old_results - set(result_files)]
        for path in outdated if page else [*outdated, out / "report.html"]:
            path.unlink(missing_ok=True)
    return out


def save_page(page: str, path: Path) -> None:
    with _writing(path.parent):
        _require_ours(path, _PAGE_MARK)
        write_files({path.name: page.encode()}, path.parent)


def write_files(files: Mapping[str, bytes], folder: Path) -> None:
    """Write them all aside, and only then rename them into place, in order."""
    with _writing(folder), tempfile.TemporaryDirectory(dir=folder, prefix=".writing-") as aside:
        for index, content in enumerate(files.values()):
            with Path(aside, str(index)).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for index, name in enumerate(files):
            (folder / name).parent.mkdir(exist_ok=True)
            Path(aside, str(index)).replace(folder / name)


@contextmanager
def _writing(folder: Path, create: bool = True) -> Iterator[None]:
    try:
        if create:
            folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InputError(f"cannot write to {folder} ({error.strerror}): choose another --out") from None


def _require_ours(path: Path, mark: str) -> None:
    if path.exists() and mark.encode() not in path.read_bytes()[:300]:
        raise InputError(f"{path} is not a holdsup report{_IN_THE_WAY}")
