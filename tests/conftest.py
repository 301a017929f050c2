import os
import signal
import sys

import pytest
from hypothesis import HealthCheck, settings

from support import Agent, samples, wine
from support.install import built_release
from support.old_releases import OldRelease
from support.real_hosts import HOSTS
from support.scripted_model import ScriptedModel
from support.slow_tests import IS_THOROUGH, is_only_thorough, is_slow

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=300,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Else each of the thousands of processes that the tests start would compile the program anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

_SLOW_COUNT = pytest.StashKey[int]()


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out slow tests, unless tests are named")
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left out of the quick set; see tests/support/slow_tests.py")
    samples.refuse_empty_folders()
    if wine.IS_WINE:
        config.pluginmanager.register(wine)
    # A shell's background job ignores Ctrl-C, and so would each process that a test interrupts.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)  # Before -m looks at the markers.
def pytest_collection_modifyitems(config, items):
    for item in filter(is_slow, items):
        item.add_marker("slow")
    foreign = {"posix": os.name != "posix", "linux": sys.platform != "linux", "windows": os.name != "nt"}
    left_out = [item for item in items if any(foreign.get(mark.name) for mark in item.iter_markers())]
    left_out += [item for item in items if samples.lacks_its_sample(item) and item not in left_out]
    asked = config.option
    if not (asked.file_or_dir or asked.keyword or asked.markexpr) and (asked.quick or not IS_THOROUGH):
        is_too_slow = (lambda item: item.get_closest_marker("slow")) if asked.quick else is_only_thorough
        slow = [item for item in items if is_too_slow(item) and item not in left_out]
        left_out += slow
        config.stash[_SLOW_COUNT] = getattr(config, "workeroutput", {})["slow"] = len(slow)
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    """Under xdist, only the workers collect."""
    node.config.stash[_SLOW_COUNT] = getattr(node, "workeroutput", {}).get("slow", 0)


def pytest_terminal_summary(terminalreporter, config):
    if count := config.stash.get(_SLOW_COUNT, 0):
        remedy = "`./scripts/test --all`" if config.option.quick else "AINBOX_TEST_THOROUGH=1"
        terminalreporter.line(f"Left out {count} slow tests. For more, use {remedy}.")
    for variable in samples.absent():
        terminalreporter.line(f"Not checked: *{samples.SAMPLES[variable]}, since {variable} is not set.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = f"Skipped, which --all does not allow: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def home(sandbox):
    return sandbox.home


@pytest.fixture
def agent(sandbox):
    """Makes agents, and ends whatever they left running."""
    made = []

    def make(name, *, folder=None):
        made.append(Agent(name, folder or sandbox.workspace(name), named=folder is not None))
        return made[-1]

    yield make
    for one in made:
        one.stop_all()


@pytest.fixture
def alice(agent):
    return agent("alice")


@pytest.fixture
def bob(agent):
    return agent("bob")


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    return built_release(tmp_path_factory)


@pytest.fixture(scope="session")
def release_0_3(tmp_path_factory):
    return OldRelease("0.3.0", tmp_path_factory.mktemp("release-0.3"))


@pytest.fixture
def model():
    with ScriptedModel() as running:
        yield running


@pytest.fixture
def real(home, model, tmp_path_factory):
    """Makes a real host, by its name, in this test's home folder."""
    return lambda name: HOSTS[name](home, model, tmp_path_factory.getbasetemp() / "host-cache")


@pytest.fixture(scope="session")
def nats_server(tmp_path_factory):
    from support.nats_servers import Server

    with Server(tmp_path_factory.mktemp("nats")) as server:
        yield server


@pytest.fixture
def nats_team():
    """A name that no other test has on the server."""
    return f"t{os.urandom(6).hex()}"


@pytest.fixture
def over_nats(nats_server, nats_team, sandbox, monkeypatch):
    """Moves every agent of the test to an exchange on NATS, and returns its URL."""
    monkeypatch.setenv("MAILBOX_SHARED", nats_server.url(nats_team))
    return nats_server.url(nats_team)


@pytest.fixture
def exchange(home):
    """The folder of pushed mail."""
    return home / ".mailbox" / "shared" / "outbox"
