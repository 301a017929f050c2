import pytest

from support.install import Machine, Server, quick_to_install


@pytest.fixture(scope="session")
def shipped(release):
    return release / "mailbox.pyz"


@pytest.fixture(scope="session")
def zipapp(shipped, tmp_path_factory):
    """For the many tests of installing, to which the rest of what is installed makes no difference."""
    return quick_to_install(shipped, tmp_path_factory.mktemp("quick") / "mailbox.pyz")


@pytest.fixture
def machine(tmp_path):
    made = Machine(tmp_path / "machine")
    yield made
    made.stop_all()


@pytest.fixture
def installed(machine, zipapp):
    machine.install(zipapp)
    return machine


@pytest.fixture
def server():
    started = Server()
    yield started
    started.close()
