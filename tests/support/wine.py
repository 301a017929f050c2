"""A pytest plugin for runs under Wine. It skips the tests that need what cannot be had there."""

import ctypes
import re
import sys

import pytest

IS_WINE = sys.platform == "win32" and hasattr(ctypes.windll.ntdll, "wine_get_version")
_RUST = "wheels that are written in Rust do not load in Wine 8"
_MISSING_MODULES = {
    **dict.fromkeys(("grimp", "jsonschema", "mcp_types", "pyrage"), _RUST),
    **dict.fromkeys(("nacl", "nkeys"), "keys are of no use without pyrage and a NATS server"),
    "termios": "Windows has no terminal devices",
    "playwright": "no browser runs under Wine",
}
_INTERNAL_ERROR = 1359


def pytest_configure():
    """Rarely, Wine itself fails to start a process. The program has not run then, so it is tried again."""
    import _winapi

    create = _winapi.CreateProcess

    def create_again(*arguments):
        try:
            return create(*arguments)
        except OSError as error:
            if error.winerror != _INTERNAL_ERROR:
                raise
            return create(*arguments)

    _winapi.CreateProcess = create_again


def _skip_for_missing_module(report):
    failure = str(report.longrepr) if report.failed else ""
    for name, reason in _MISSING_MODULES.items():
        if re.search(rf"No module named \\*'{name}\b", failure):
            report.outcome, report.longrepr = "skipped", (report.nodeid, 0, f"Needs {name}: {reason}")
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _skip_for_missing_module((yield))


@pytest.hookimpl(wrapper=True, trylast=True)  # So that --no-skips has the last word.
def pytest_runtest_makereport():
    return _skip_for_missing_module((yield))


def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith("tests/crypto/") or item.name == "test_each_forbidden_name_is_a_module":
            item.add_marker(pytest.mark.skip(f"Needs pyrage: {_RUST}"))
