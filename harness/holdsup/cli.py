"""The `holdsup` command. Each command imports what it needs, so that `--help` answers at once."""

import argparse
import json
import pkgutil
import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import NoReturn

from holdsup.errors import InputError, MissingData
from holdsup.options import add_model_options, add_options, open_model
from holdsup.report.privacy import redact

FAILED, BAD_INPUT, ROW_ERROR, INTERRUPTED = 1, 2, 3, 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}: see `{self.prog} --help`")


def main(argv: Sequence[str] | None = None) -> int:
    try:
        arguments = _parser().parse_args(argv)
        return int(vars(arguments).pop("command")(arguments))
    except (InputError, MissingData) as error:
        print(f"holdsup: {redact(str(error))}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="holdsup", description="Does this published result hold on my model?")
    parser.add_argument("--version", action="version", version=f"holdsup {version('holdsup')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    run = commands.add_parser("run", help="measure the claims on models, and write a report", allow_abbrev=False)
    add_options(run.add_argument)
    run.add_argument("--strict", action="store_true", help="exit 1 if a figure or an effect fails")
    run.set_defaults(command=_run)

    listing = commands.add_parser("list", help="show the claims")
    listing.add_argument("--json", action="store_true", help="as an array of id, kind and statement")
    listing.add_argument("--suite", action="append", default=[], metavar="S", help="only this paper's claims")
    listing.set_defaults(command=_list)

    data = commands.add_parser("data", help="fetch outside data ahead of a run")
    get = data.add_subparsers(required=True, metavar="ACTION").add_parser("get", help="download and check files")
    get.add_argument("names", nargs="+", metavar="NAME", help="wikipron or sidhu2021")
    get.set_defaults(command=_get_data)

    doctor = commands.add_parser("doctor", help="check that a model can be measured soundly", allow_abbrev=False)
    doctor.add_argument("model", metavar="M")
    add_model_options(doctor.add_argument)
    doctor.set_defaults(command=_doctor)

    cache = commands.add_parser("cache", help="manage the cache of experiments' results")
    cache.add_argument("action", choices=["clear"])
    cache.set_defaults(command=_clear_cache)

    for command in (run, listing):
        command.add_argument("-k", dest="keyword", default="", metavar="EXPR", help="only claims whose ids match")
    return parser


def _run(arguments: argparse.Namespace) -> int:
    from holdsup.runner import run_claims

    strict = vars(arguments).pop("strict")
    session = run_claims(vars(arguments))
    if session.report is None:
        return INTERRUPTED
    print(session.summary())
    if session.refusal:
        raise InputError(session.refusal)
    rows = session.report.results
    if not session.report.complete:
        return INTERRUPTED
    if session.report.has_errors:
        return ROW_ERROR
    return FAILED if strict and any(r.verdict == "fail" and r.kind != "audit" for r in rows) else 0


def _list(arguments: argparse.Namespace) -> int:
    from tabulate import tabulate

    from holdsup.runner import run_claims

    cases = run_claims({"collectonly": True, "suite": arguments.suite, "keyword": arguments.keyword}).cases
    claims = [{"id": c.claim.id, "kind": c.claim.kind, "statement": c.claim.statement} for c in cases]
    print(json.dumps(claims, indent=1) if arguments.json else tabulate(claims, headers="keys"))
    return 0


def _get_data(arguments: argparse.Namespace) -> int:
    known = pkgutil.resolve_name("holdsup.fixtures.outside:DOWNLOADS")
    if unknown := [name for name in arguments.names if name not in known]:
        raise InputError(f"unknown data {unknown[0]!r}: choose from {', '.join(known)}")
    for name in arguments.names:
        print(f"{known[name].fetch()}\n  {known[name].credit}")
    return 0


def _doctor(arguments: argparse.Namespace) -> int:
    model = open_model(arguments.model, arguments)
    from holdsup.doctor import diagnose

    try:
        text, sound = diagnose(model)
    except FloatingPointError as error:
        text, sound = str(error), False
    print(text)
    return 0 if sound else FAILED


def _clear_cache(_: argparse.Namespace) -> int:
    from holdsup.cache import cache_folder, clear_cache

    try:
        print(redact(f"Removed {clear_cache() / 1e6:.1f} MB from {cache_folder()}"))
    except OSError as error:
        raise InputError(f"cannot clear {cache_folder()} ({error.strerror}): remove that folder yourself") from None
    return 0
