"""`--model=@FILE`: a text file that names one model a line."""

import re
from collections.abc import Iterable
from pathlib import Path

from holdsup.errors import InputError

MOST_MODELS, MOST_BYTES = 1000, 1_000_000

_COMMENT = re.compile(r"(^|\s)#.*")


def expand_lists(names: Iterable[str]) -> list[str]:
    """Each name once, in order, with `@FILE` replaced by the names in that file."""
    return list(dict.fromkeys(n for name in names for n in (_read_list(name[1:]) if name.startswith("@") else [name])))


def _read_list(path: str) -> list[str]:
    names = []
    for number, line in enumerate(_read_text(path).splitlines(), 1):
        name = _COMMENT.sub("", line).strip().strip("\"'")
        if name.startswith("@") or not name.isprintable():
            raise InputError(
                f"line {number} of {path} is {name[:80]!r}: give one model a line, such as org/model@step8"
            )
        if name:
            names.append(name)
    if not names:
        raise InputError(f"the list {path} names no model: give one a line")
    if len(names) > MOST_MODELS:
        raise InputError(f"the list {path} has {len(names):,} models, and the limit is {MOST_MODELS:,}: split it")
    return names


def _read_text(path: str) -> str:
    try:
        with Path(path).expanduser().open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise InputError(f"the list {path} is over {MOST_BYTES / 1e6:g} MB: give a text file with one model a line")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read the list {path!r} ({error.strerror}): give --model=@FILE a text file") from None
    except UnicodeDecodeError:
        raise InputError(f"the list {path} is not UTF-8 text: save it as that, with one model a line") from None
