import os
import shutil
import zipfile

import pytest

from support.install import quick_to_install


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
