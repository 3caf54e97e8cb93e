"""Reports get shared, so they name no home folder and no access token."""

import os
import re
from pathlib import Path

_SECRET_NAME = re.compile("TOKEN|SECRET|PASSWORD|API_KEY")


def redact(text: str) -> str:
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name) and len(value) >= 12:
            text = text.replace(value, f"${name}")
    home = Path.home()
    return text if home == home.parent else re.sub(rf"{re.escape(str(home))}(?![\w.-])", "~", text)
