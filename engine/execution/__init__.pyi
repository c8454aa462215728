from . import spares as spares
from .final_model import checked_final_model as checked_final_model
from .loopback import is_loopback as is_loopback
from .preload import import_before_threads as import_before_threads
from .scheduler import expected_seconds as expected_seconds, n_workers as n_workers
from .worker import work as work
from .workers import (
    FIRST_RUN as FIRST_RUN,
    cluster_address as cluster_address,
    compiling_sign as compiling_sign,
    queued as queued,
    why_stopped as why_stopped,
)
