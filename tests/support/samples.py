"""Data that other programs wrote. It is no part of this repository, so a variable names each folder."""

import os
import shutil
from pathlib import Path

import pytest

# Each variable, and how the names of its test files end.
SAMPLES = {
    "AINBOX_0_2_SAMPLE": "_0_2_sample.py",
    "AINBOX_AGENT_MAILBOX_SAMPLE": "_agent_mailbox_sample.py",
}


def absent():
    return [variable for variable in SAMPLES if variable not in os.environ]


def lacks_its_sample(item):
    return item.path.name.endswith(tuple(SAMPLES[variable] for variable in absent()))


def refuse_empty_folders():
    for variable in SAMPLES.keys() & os.environ.keys():
        folder = os.environ[variable]
        if not (folder and any(path.is_file() for path in Path(folder).rglob("*"))):
            raise pytest.UsageError(f"{variable} is {folder!r}, which holds no files. Correct or unset it.")


def writable_copy(variable, destination):
    shutil.copytree(os.environ[variable], destination, copy_function=shutil.copyfile)
    for folder in [destination, *filter(Path.is_dir, destination.rglob("*"))]:
        folder.chmod(0o755)
    return destination
