"""Putting macOS's behaviour in place for each Python process that a test starts."""

import textwrap

NO_PROC = """
    import sys

    def hide_proc(event, arguments):
        if event in ("open", "os.listdir", "os.scandir") and str(arguments[0]).startswith("/proc"):
            raise FileNotFoundError(2, "No such file or directory", arguments[0])

    sys.addaudithook(hide_proc)
"""
# Its sandbox runs no setuid program, such as `ps`, and denies a write or a signal with EPERM.
SANDBOX = """
    import os, sys

    def deny(event, arguments):
        is_ps = event == "subprocess.Popen" and arguments[0] == "/bin/ps"
        is_protected = event == "os.mkdir" and os.path.basename(arguments[0]) == ".agents"
        if is_ps or is_protected or event == "os.kill" and arguments[0] != os.getpid():
            raise PermissionError(1, "Operation not permitted", arguments[0])

    sys.addaudithook(deny)
"""
# The real watchdog, over a compiled part whose stream does not start.
NO_FSEVENTS = """
    import sys, types

    def refuse(*arguments, **options):
        raise SystemError("The stream of events does not start")

    compiled = sys.modules["_watchdog_fsevents"] = types.ModuleType("_watchdog_fsevents")
    compiled.Stream = lambda *arguments, **options: types.SimpleNamespace(run=refuse, stop=lambda: None)
    compiled.add_watch = refuse  # For watchdog 6.
    compiled.remove_watch = compiled.stop = lambda *arguments: None

    from watchdog import observers
    from watchdog.observers.fsevents import FSEventsObserver
    from ainbox._core.system import file_events

    observers.Observer = FSEventsObserver

    def start_events(folder, watch):
        stop = file_events._start_watchdog(folder, watch.on_file)
        open("watching" if stop else "polling", "w").close()
        return stop

    file_events._start_events = start_events
"""
# Each step on the way to the disk is a line of the file `steps`. FULL_SYNC_ERROR is the errno of a drive.
FULL_SYNC = """
    import fcntl, os

    def noting(step, call):
        def noted(*arguments):
            with open("steps", "a") as steps:
                print(step, file=steps)
            return call(*arguments)
        return noted

    def full_sync(descriptor, command):
        assert command == 51
        if code := int(os.environ.get("FULL_SYNC_ERROR", 0)):
            raise OSError(code, os.strerror(code))

    fcntl.F_FULLFSYNC, fcntl.fcntl = 51, noting("full", full_sync)
    os.fsync, os.link = noting("fsync", os.fsync), noting("link", os.link)
"""


def variables(folder, *behaviours):
    folder.mkdir()
    (folder / "sitecustomize.py").write_text("".join(map(textwrap.dedent, behaviours)))
    return {"PYTHONPATH": str(folder)}
