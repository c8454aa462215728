"""What the server does as it starts, and when a screen fails."""

import errno
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from pkgutil import walk_packages

import streamlit as st
from pydantic import ValidationError

import engine
from engine.errors import InputError
from engine.execution import import_before_threads, spares
from engine.recipe import plainly
from engine.store import RefusedError
from engine.studies.library import sweep
from pages.server import link, logs, sign_in
from pages.widgets.text import literal

# The first screen needs none of these, so they load while the user is choosing a study.
_LIBRARIES = ("engine.studies.run", "engine.cohort.build", "plotly.graph_objects", "skops.io", "shap")
_FIRST_SCREEN = ("engine.demos", "engine.studies.archive")
_not_importing = threading.Event()
_not_importing.set()


def await_libraries() -> None:
    """Call before anything that imports more: two threads that import one package can each get half of it."""
    _not_importing.wait()


def _import_libraries() -> None:
    try:
        import_before_threads()
        # Every package of the engine, so that two screens cannot race for one either.
        list(walk_packages(engine.__path__, "engine."))
        for library in _LIBRARIES:
            import_module(library)
    finally:
        _not_importing.set()


def _warm_up() -> None:
    _import_libraries()
    # Users and workers share the cores, and BLAS threads that wait for one are many times slower than none.
    import_module("threadpoolctl").threadpool_limits(1)
    spares.keep_ready()
    import_module("engine.models.warm_up").compile_kernels()
    import_module("engine.explain.paths").compile_kernels()


@asynccontextmanager
async def lifespan(_: st.App) -> AsyncIterator[None]:
    logs.withhold_values()
    for module in _FIRST_SCREEN:
        import_module(module)
    _not_importing.clear()
    threading.Thread(target=sweep, daemon=True).start()
    threading.Thread(target=_warm_up, daemon=True).start()
    if sign_in.required():
        print(f"\n  Graftwise is on port {st.get_option('server.port')}, with sign-in.\n", flush=True)
    else:
        link.announce()
    yield


def on_error(error: Exception) -> bool:
    if isinstance(error, RefusedError):
        st.error(literal(str(error)), title="That was not done")
        # Any click draws the page again, as it now is for this person.
        st.button("Continue", type="primary")
    elif isinstance(error, InputError | ValidationError):
        st.error(literal(plainly(error)))
    elif isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        st.error(
            "The disk is full, so that was not saved. Earlier work is intact. Free some space, and reload."
        )
    else:
        st.error(f"This screen met a fault ({type(error).__name__}). Your study is safe; reload the page.")
    return True
