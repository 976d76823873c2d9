import gc
import os
import signal

# The workers fill the cores already, and the idle threads of a numerical library spin. numpy reads this on import.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
from hypothesis import HealthCheck, settings

from tests.harness import Broker

# A shell starts a background job with Ctrl-C ignored, and the commands that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

LONGEST_FIRST = """
services/classroom/test_screens.py services/test_stalls.py services/playing/tournament/test_runs.py test_docs.py
services/classroom/test_class_pages.py services/web/test_screens.py services/processes/security/
services/web/seat/ services/contest/ services/predictor/ services/cli/ services/processes/sandbox/
test_ schemas/ services/ negobus/envs/ negobus/transport/
"""
"""How the paths of the slow files begin. They start in this order, so that no worker is left alone at the end."""


def pytest_collectstart():
    """Collecting imports hundreds of modules, which leave next to no garbage."""
    gc.disable()


def pytest_collection_modifyitems(items):
    starts = [f"tests/{start}" for start in LONGEST_FIRST.split()]
    items.sort(key=lambda item: [*map(item.nodeid.startswith, starts), True].index(True))


def pytest_collection_finish():
    """Each full collection of garbage would look through every library and test that has been imported."""
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()


@pytest.fixture
def broker(tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("broker")) as started:
        yield started
