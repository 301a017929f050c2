import pytest
from install_support import Machine, Server, built_release


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    return built_release(tmp_path_factory)


@pytest.fixture(scope="session")
def zipapp(release):
    return release / "mailbox.pyz"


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
