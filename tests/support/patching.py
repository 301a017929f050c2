"""Patching the program in a child process. As with `monkeypatch`, a name that is gone is an error."""

import inspect
import sys


def patch(name, value):
    """A module of ours that has already imported the name gets the new value too."""
    import pkgutil
    import sys

    owner, _, attribute = name.rpartition(".")
    target = pkgutil.resolve_name(owner)
    if not hasattr(target, attribute):
        raise AttributeError(f"There is no {name} to patch")
    old = getattr(target, attribute)
    ours = [module for key, module in list(sys.modules.items()) if key.startswith("ainbox.")]
    for holder in (target, *(module for module in ours if vars(module).get(attribute, object()) is old)):
        setattr(holder, attribute, value)


def patched(values=None, *, code=""):
    """A command that runs `mailbox` after setting each dotted name, and running `code`, which has `patch`."""
    lines = [f"patch({name!r}, {value!r})" for name, value in (values or {}).items()]
    source = [inspect.getsource(patch), *lines, code, "from ainbox.__main__ import main", "main()"]
    return [sys.executable, "-c", "\n".join(source)]
