import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient

from pages.server import startup


@pytest.mark.parametrize("fails", [False, True])
@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_screen_waits_until_the_warm_up_has_stopped_importing(monkeypatch, fails):
    importing, go_on = threading.Event(), threading.Event()

    def slow_import(name):
        if name == startup._LIBRARIES[-1]:
            importing.set()
            go_on.wait()
            if fails:
                raise ImportError

    monkeypatch.setattr(startup, "import_module", slow_import)
    monkeypatch.setattr(startup, "_warm_up", startup._import_libraries)
    monkeypatch.setattr(startup.link, "announce", lambda: None)
    monkeypatch.setattr(startup.logs, "withhold_values", lambda: None)
    with TestClient(Starlette(lifespan=startup.lifespan)), ThreadPoolExecutor(1) as pool:
        screen = pool.submit(startup.await_libraries)
        assert importing.wait(60)
        waited = not screen.done()
        go_on.set()
        screen.result(60)
    assert waited
