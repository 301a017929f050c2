import pytest

from real_hosts import HOSTS
from scripted_model import ScriptedModel


@pytest.fixture
def model():
    with ScriptedModel() as running:
        yield running


@pytest.fixture
def real(home, model, tmp_path_factory):
    """Makes a real host, by its name, in this test's home folder."""
    return lambda name: HOSTS[name](home, model, tmp_path_factory.getbasetemp() / "host-cache")
