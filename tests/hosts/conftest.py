import os
import zipfile

import pytest
from install_support import built_release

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


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    return built_release(tmp_path_factory)


@pytest.fixture
def bundle(release, tmp_path):
    """The release's marketplace, unpacked by a tool that keeps modes."""
    with zipfile.ZipFile(release / "ainbox-marketplace.zip") as archive:
        for member in archive.infolist():
            os.chmod(archive.extract(member, tmp_path), member.external_attr >> 16)
    return tmp_path / "ainbox-marketplace"
