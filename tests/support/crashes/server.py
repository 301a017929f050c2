"""A process that has imported the program, and forks for each run: a tenth of the cost of starting one.

It takes one JSON request a line on stdin, and answers each with one. `forked.py` is its client.
"""

import contextlib
import gc
import importlib
import json
import os
import resource
import signal
import sys
import tempfile
import traceback

from support.crashes.steps import Steps
from support.patching import patch

_HUNG_AFTER_SECONDS = 120


def serve():
    for line in sys.stdin:
        with contextlib.ExitStack() as stack:
            answer = _answer(
                json.loads(line), [stack.enter_context(tempfile.TemporaryFile()) for _ in range(4)]
            )
        print(json.dumps(answer), flush=True)


def _answer(request, files):
    if not (child := os.fork()):
        _be_child(request, *(file.fileno() for file in files))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    out, err, steps, imported = map(_text_of, files)
    if imported:
        _import_for_later_runs(imported.split())
    return {"status": status, "out": out, "err": err, "steps": steps.splitlines()}


def _text_of(file):
    file.seek(0)
    return file.read().decode(errors="replace")


def _import_for_later_runs(modules):
    for name in modules:
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    gc.freeze()


def _be_child(request, out, err, steps, imported):
    known, write, status = set(sys.modules), os.write, 1
    try:
        signal.alarm(_HUNG_AFTER_SECONDS)
        _enter(request, out, err)
        if request["watch"]:
            Steps(log=steps, **request["watch"]).watch()
        status = _run(request["entry"])
        sys.stdout.flush()
    except BaseException:
        traceback.print_exc()
    finally:
        write(imported, " ".join(name for name in sys.modules if name not in known).encode())
        os._exit(status)


def _enter(request, out, err):
    sys.stdin = open(request["stdin"], encoding="utf-8")  # noqa: SIM115
    for ours, standard in ((sys.stdin.fileno(), 0), (out, 1), (err, 2)):
        os.dup2(ours, standard)
    os.chdir(request["folder"])
    for name in os.environ.keys() - request["env"].keys():
        del os.environ[name]
    os.environ.update(request["env"].items() - os.environ.items())
    sys.argv = request["argv"]
    for name, value in request["constants"].items():
        patch(name, value)
    for name, limit in request["limits"].items():
        resource.setrlimit(getattr(resource, name), (limit, limit))


def _run(entry):
    try:
        importlib.import_module(entry).main()
    except SystemExit as exit_:
        return exit_.code or 0
    return 0


if __name__ == "__main__":
    sys.path.remove(os.getcwd())
    serve()
