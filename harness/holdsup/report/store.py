"""A report's folder: reading it, and replacing it only by a whole new one."""

import hashlib
import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from filelock import FileLock
from pydantic import ValidationError

from holdsup.errors import InputError
from holdsup.report.format import FORMAT, ModelInfo, Report
from holdsup.report.markdown import HEADING, render_markdown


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


def require_writable(out: Path) -> None:
    """Refuse, before any long work, a folder that cannot be written or whose report is somebody else's."""
    try:
        for folder in (out, out / "results"):
            nearest = next(p for p in (folder, *folder.parents) if p.exists() or p.is_symlink())
            tempfile.TemporaryFile(dir=nearest).close()
        page = out / "report.md"
        if (out / "report.json").exists():
            load_report(out / "report.json")
        elif page.exists() and not page.read_bytes().startswith(HEADING.encode()):
            raise InputError(f"{page} is not a holdsup report")
    except OSError as error:
        raise InputError(f"cannot write to {out} ({error.strerror}): choose another --out") from None
    except InputError as error:
        raise InputError(f"{error}; it would be overwritten: move it, or choose another --out") from None


def result_file_name(experiment: str, content: bytes) -> str:
    """Named by content, so that writing a new run's files cannot damage the old report."""
    return f"{experiment}-{hashlib.sha256(content).hexdigest()[:16]}.npz"


def save_report(report: Report, result_files: Mapping[str, bytes], out: Path) -> Path:
    """Returns the folder, which is `out/partial` for a partial report that would replace a whole one."""
    out.mkdir(parents=True, exist_ok=True)
    with FileLock(out / ".lock"):
        previous = load_report(out) if (out / "report.json").exists() else None
        if previous and previous.complete and not report.complete:
            return save_report(report, result_files, out / "partial")
        _replace(report, result_files, out, previous.models if previous else [])
    return out


def _replace(report: Report, result_files: Mapping[str, bytes], out: Path, previous: list[ModelInfo]) -> None:
    """Write everything aside, then rename it into place, `report.json` last."""
    files = {
        **{f"results/{name}": content for name, content in result_files.items()},
        "report.md": render_markdown(report).encode(),
        "report.json": report.model_dump_json(indent=1).encode() + b"\n",
    }
    (out / "results").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=".writing-") as aside:
        for index, content in enumerate(files.values()):
            with Path(aside, str(index)).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for index, name in enumerate(files):
            Path(aside, str(index)).replace(out / name)
    outdated = {name for model in previous for name in model.result_files.values()} - set(result_files)
    for path in (out / "results").iterdir():
        if path.name in outdated:
            path.unlink()
