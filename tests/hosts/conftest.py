import os
import shutil
import zipfile

import pytest

from support.install import built_release, quick_to_install
from support.real_hosts import HOSTS
from support.scripted_model import ScriptedModel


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


@pytest.fixture(scope="session")
def quick_zipapp(release, tmp_path_factory):
    return quick_to_install(release / "mailbox.pyz", tmp_path_factory.mktemp("quick") / "mailbox.pyz")


@pytest.fixture
def bundle(release, quick_zipapp, tmp_path):
    """The release's marketplace, unpacked by a tool that keeps modes, and made quicker to install."""
    with zipfile.ZipFile(release / "ainbox-marketplace.zip") as archive:
        for member in archive.infolist():
            os.chmod(archive.extract(member, tmp_path), member.external_attr >> 16)
    for zipapp in tmp_path.glob("ainbox-marketplace/**/mailbox.pyz"):
        assert zipapp.read_bytes() == (release / "mailbox.pyz").read_bytes()
        shutil.copyfile(quick_zipapp, zipapp)
    return tmp_path / "ainbox-marketplace"
