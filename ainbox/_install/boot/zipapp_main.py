"""The zipapp's `__main__.py`: what must come before shiv's bootstrap. Python 3.6 has to parse it."""

import _signal  # type: ignore[import-not-found]  # `signal` would build its enums at every start.
import os
import sys
from importlib import import_module

ARCHIVE = os.path.dirname(os.path.abspath(__file__))


def main() -> None:
    if sys.version_info < (3, 10):  # noqa: UP036 - this is how an older Python finds out
        sys.exit(f"Error: AInbox needs Python 3.10 or newer, and {sys.executable} is older. Use a newer one.")
    if sys.argv[1:2] in (["--install"], ["--repair"]):
        _run_packed("ainbox._install.installer")
        return
    if sys.platform != "win32":  # `ainbox.__main__` unblocks Ctrl-C, once it can be reported.
        _signal.pthread_sigmask(_signal.SIG_BLOCK, [_signal.SIGINT])
    if _is_unpacked():
        import_module("_bootstrap").bootstrap()
    else:
        _run_packed("ainbox._install.entry")


def _run_packed(module: str) -> None:
    """Slower, since nothing stays compiled, but it writes nowhere."""
    sys.path.insert(0, os.path.join(ARCHIVE, "site-packages"))
    import_module(module).main()


def _is_unpacked() -> bool:
    """shiv itself fails where it cannot write, and trusts a tree from which files have gone."""
    import tempfile
    import zipfile

    shiv = import_module("_bootstrap")
    try:
        with zipfile.ZipFile(ARCHIVE) as archive:
            settings = shiv.Environment.from_json(archive.read("environment.json").decode())
            tree = shiv.cache_path(archive, settings.root, settings.build_id)
            if not tree.exists():
                shiv.extract_site_packages(archive, tree)
            for name in archive.namelist():
                target = os.path.join(tree, name)
                if name.startswith("site-packages/") and not os.path.exists(target):
                    os.makedirs(os.path.dirname(target), exist_ok=True)
                    with tempfile.TemporaryDirectory(dir=tree) as aside:
                        os.replace(archive.extract(name, aside), target)
    except (OSError, RuntimeError):  # The second is for a user who has no home folder.
        return False
    return True


if __name__ == "__main__":
    main()
