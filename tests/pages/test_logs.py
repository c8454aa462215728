import subprocess
import sys
from pathlib import Path

FAULTS = """
import logging, threading, warnings
from streamlit.error_util import handle_user_script_exception
from pages.server import logs

def convert():
    try:
        float("CELL-1")
    except ValueError as error:
        raise KeyError("CELL-2") from error

logs.withhold_values()
try:
    convert()
except KeyError as error:
    handle_user_script_exception(error, lambda _: True)
warnings.warn("CELL-3", FutureWarning)
logging.getLogger("library").error("CELL-4 %s", "CELL-5")
logging.getLogger("uvicorn.error").error("Port %s is in use", 8501)
threading.Thread(target=convert).start()
"""


def test_the_log_keeps_types_and_places_but_no_values():
    done = subprocess.run(
        [sys.executable, "-c", FAULTS], cwd=Path(__file__).parents[2], capture_output=True, text=True
    )
    log = done.stdout + done.stderr
    assert "CELL" not in log
    assert log.count("line 8, in convert\nValueError") == log.count("line 10, in convert\nKeyError") == 2
    assert "FutureWarning from <string>, line 17" in log
    assert "ERROR from <string>, line 18" in log
    assert "Port 8501 is in use" in log
