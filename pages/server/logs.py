"""Keeping patients' values out of the server's log, which says what kind of fault arose and where."""

import logging
import sys
import threading
import traceback
import warnings
from typing import Any

# These deal with connections and sign-in only. Any other library's message may quote a cell.
_NEVER_SEE_DATA = ("uvicorn", "streamlit.web.", "graftwise")
_log = logging.getLogger("graftwise")


def whereabouts(error: BaseException | None) -> str:
    """A traceback, with those of its causes, that has types and code locations but no messages."""
    chain: list[BaseException] = []
    while error and error not in chain:
        chain.insert(0, error)
        error = error.__cause__ or error.__context__
    lines = []
    for each in chain:
        frames = traceback.extract_tb(each.__traceback__)
        lines += [f'  File "{frame.filename}", line {frame.lineno}, in {frame.name}' for frame in frames]
        lines.append(type(each).__name__)
    return "\n".join(lines)


def _record(*args: Any, **options: Any) -> logging.LogRecord:
    record = logging.LogRecord(*args, **options)
    if not (record.name or "").startswith(_NEVER_SEE_DATA):
        record.msg, record.args = f"{record.levelname} from {record.pathname}, line {record.lineno}", ()
    if record.exc_info:
        record.exc_text, record.exc_info = whereabouts(record.exc_info[1]), None
    return record


def _warning(message: Warning | str, category: type[Warning], filename: str, lineno: int, *_: Any) -> None:
    _log.warning("%s from %s, line %s", category.__name__, filename, lineno)


def withhold_values() -> None:
    logging.setLogRecordFactory(_record)
    warnings.showwarning = _warning  # type: ignore[assignment]
    sys.unraisablehook = lambda fault: _log.error("A fault was ignored\n%s", whereabouts(fault.exc_value))
    threading.excepthook = lambda fault: _log.error("A thread stopped\n%s", whereabouts(fault.exc_value))
