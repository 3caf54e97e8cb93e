"""Make the reference reports: full runs on real models, without the results for each item."""

import sys
import tempfile
from pathlib import Path

from holdsup import cli, load_report
from holdsup.report.markdown import render_markdown

FOLDER = Path(__file__).parents[1] / "reports" / "reference"
MODELS = ["openai-community/gpt2", *(f"HuggingFaceTB/SmolLM2-{size}-Instruct" for size in ("135M", "360M", "1.7B"))]
# A folder's name -> the run's arguments.
REPORTS = {
    **{model.rpartition("/")[2]: ["--model", model] for model in MODELS},
    "ioi-gpt2": ["--model", MODELS[0], "--suite", "ioi"],
}


def main() -> None:
    for name in sys.argv[1:] or REPORTS:
        with tempfile.TemporaryDirectory() as scratch:
            if code := cli.main(["run", *REPORTS[name], "--out", scratch]):
                raise SystemExit(code)
            report = load_report(scratch)
        if skipped := [row for row in report.results if row.verdict == "skipped"]:
            raise SystemExit(skipped[0].reason)
        # results/ holds rows of the outside data, which may not be passed on.
        models = [info.model_copy(update={"result_files": {}}) for info in report.models]
        report = report.model_copy(update={"models": models})
        folder = FOLDER / name
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "report.json").write_text(report.model_dump_json(indent=1) + "\n", "utf-8")
        (folder / "report.md").write_text(render_markdown(report), "utf-8")


if __name__ == "__main__":
    main()
