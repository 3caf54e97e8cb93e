"""The ways in which a measurement can end without a number."""


class InputError(Exception):
    """Bad usage or input. The message is one line, and says what to do."""


class NotApplicable(Exception):
    """A precondition of the claim is unmet on this model. The message is the reason."""


class MissingData(Exception):
    """Optional data is absent, so the claim is skipped. The message says how to get it."""


def one_line(error: BaseException) -> str:
    """The start of another library's error, to quote inside a message of ours."""
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:300]}"
