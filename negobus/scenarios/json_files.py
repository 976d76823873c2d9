"""Two formats are JSON: GeniusWeb's and NegoLog's. A file's keys tell which it is in."""

import json

from negobus.errors import InputError, check_limit
from negobus.scenarios import negolog
from negobus.scenarios.document import Document
from negobus.scenarios.geniusweb import GeniusWebFile
from negobus.scenarios.reading import MAX_BRACKETS, check_nesting, too_deep


def json_file(name: str, text: str) -> Document:
    check_limit(text.count("[") + text.count("{"), MAX_BRACKETS, "opening brackets")
    try:
        data = json.loads(text)
    except RecursionError:
        raise too_deep() from None
    except ValueError as error:
        raise InputError(f"it is not JSON: {error}") from None
    check_nesting(data)
    return negolog.NegoLogFile(name, data) if negolog.is_profile(data) else GeniusWebFile(name, data)
