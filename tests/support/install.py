"""A built release, a web server on loopback, and a machine with nothing on it but a Python."""

import contextlib
import hashlib
import http.server
import os
import re
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

from ainbox._core.system import locks
from ainbox._install import launcher

from support import ROOT, finish, program
from support.wine import IS_WINE

PYTHON = Path(launcher.interpreter())
# pip finds its package index through the real home folder's settings; nothing is written there.
FOR_PIP = {**os.environ, "PIP_NO_CACHE_DIR": "1", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
_BASIC_TOOLS = ("sh", "mktemp", "rm", "dirname", "readlink")
_FOR_WINDOWS = ("SYSTEMROOT", "OS", "PATHEXT", "COMSPEC", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT")
FOR_POWERSHELL = {
    "POWERSHELL_TELEMETRY_OPTOUT": "1",
    "POWERSHELL_UPDATECHECK": "Off",
    # .NET would spend a third of so short a run on optimizing itself.
    "DOTNET_TieredPGO": "0",
    "DOTNET_TC_CallCountThreshold": "FFFF",
    "DOTNET_EnableWriteXorExecute": "0",
}
_QUIET = {**FOR_POWERSHELL, "NO_COLOR": "1", "UV_OFFLINE": "1"}


def build(out, *options, python=sys.executable, checkout=ROOT, **more):
    command = [python, checkout / "scripts" / "build-release", "--out", out, *options]
    return subprocess.run(command, capture_output=True, text=True, check=False, **more)


def built_release(tmp_path_factory):
    """The folder of a release of this checkout, built once for all of the session's workers."""
    if built := os.environ.get("AINBOX_TEST_RELEASE"):
        return Path(built)
    shared = tmp_path_factory.getbasetemp()
    folder = (shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared) / "release"
    with locks.locked(f"{folder}.lock", patience=280):
        if not (folder / "SHA256SUMS").exists():
            done = build(folder)
            assert done.returncode == 0, done.stderr
    return folder


def pip_settings():
    """Those that pip has on this machine, as variables that hold under another home folder."""
    listing = subprocess.check_output([sys.executable, "-m", "pip", "config", "list"], env=FOR_PIP, text=True)
    in_files = re.findall(r"^global\.(.+?)='(.*)'$", listing, re.MULTILINE)
    return {
        **{f"PIP_{key.upper().replace('-', '_')}": value.replace("\\n", " ") for key, value in in_files},
        **{name: value for name, value in FOR_PIP.items() if name.upper().endswith("_PROXY")},
        **{name: value for name, value in FOR_PIP.items() if name.startswith("PIP_")},
    }


def edited_zipapp(source, target, edits, *, without=()):
    """`edits` maps a pattern for a member's name to a function of its text."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for pattern in (*edits, *(f"{package}/.*" for package in without)):
            found = any(re.fullmatch(f"site-packages/{pattern}", name) for name in old.namelist())
            assert found, f"The zipapp has no {pattern}"
        for member in old.infolist():
            if any(member.filename.startswith(f"site-packages/{package}/") for package in without):
                continue
            data = old.read(member)
            for pattern, edit in edits.items():
                if re.fullmatch(f"site-packages/{pattern}", member.filename):
                    data = edit(data.decode()).encode()
            new.writestr(member, data, zipfile.ZIP_STORED)
    return target


def _setting(constant, value):
    """An edit that gives a module's constant another value."""

    def edit(text):
        assert re.search(rf"^{constant}\b", text, re.MULTILINE), f"There is no {constant} to set"
        return f"{text}{constant} = {value!r}\n"

    return edit


def quick_to_install(source, target):
    """Without what only a progress bar or the dashboard imports, and compiling nothing before its use."""
    lazily = {"ainbox/_install/tree.py": _setting("_COMPILED_AHEAD", ())}
    return edited_zipapp(source, target, lazily, without=("rich", "pygments", "markdown_it", "mdurl"))


def with_version(source, folder, version):
    edit = {"ainbox/_version.py": _setting("__version__", version)}
    return edited_zipapp(source, folder / f"mailbox-{version}.pyz", edit)


class Server:
    """`pages` maps a path to bytes, or to a function that answers the request."""

    def __init__(self):
        self.pages, self.asked = {}, []
        server = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                server.asked.append(self.path)
                page = server.pages.get(self.path)
                if callable(page):
                    page(self)
                else:
                    self.answer(404 if page is None else 200, page or b"")

            def answer(self, status, body=b"", **headers):
                kind = "text/html" if self.path.endswith("/") else "application/octet-stream"
                self.send_response(status)
                for name, value in {"Content_Type": kind, "Content_Length": len(body), **headers}.items():
                    self.send_header(name.replace("_", "-"), str(value))
                self.end_headers()
                with contextlib.suppress(ConnectionError):
                    self.wfile.write(body)

            def log_message(self, *arguments):
                pass

        self._httpd = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._httpd.server_port}"
        threading.Thread(target=self._httpd.serve_forever, args=(0.02,), daemon=True).start()

    def offer(self, path, release, zipapp=None):
        """Serve a release's files under `path`, with another zipapp if one is given. Returns the URL."""
        self.pages |= {f"{path}/{file.name}": file.read_bytes() for file in release.iterdir()}
        if zipapp:
            data = self.pages[f"{path}/mailbox.pyz"] = zipapp.read_bytes()
            self.pages[f"{path}/SHA256SUMS"] = f"{hashlib.sha256(data).hexdigest()}  mailbox.pyz\n".encode()
        return self.url + path

    def close(self):
        self._httpd.shutdown()
        self._httpd.server_close()


class Machine:
    """Its PATH is `tools` alone, and no variable of ours reaches it. The home folder's name is awkward."""

    def __init__(self, root):
        self.home, self.tools, self.temporary = root / "jo's h\u00f6me $x", root / "tools", root / "tmp"
        self.project = self.home / "project"
        for folder in (self.project, self.tools, self.temporary):
            folder.mkdir(parents=True)
        self.launcher = self.home / ".local" / "bin" / launcher.NAME
        self.env = {
            **{name: os.environ[name] for name in _FOR_WINDOWS if name in os.environ},
            **dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"), self.home),
            **dict.fromkeys(("TMPDIR", "TEMP"), self.temporary),
            **_QUIET,
            "PATH": PYTHON.parent if os.name == "nt" else self.tools,
            "LANG": "C.UTF-8",
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_NO_INDEX": "1",
        }
        self._processes = []
        if os.name != "nt":
            for tool in _BASIC_TOOLS:
                self.add(tool)
            self.add("python3", PYTHON)

    def add(self, name, target=None):
        (self.tools / name).unlink(missing_ok=True)
        (self.tools / name).symlink_to(target or program(name))

    def start(self, *command, env=None, **options):
        variables = {name: str(value) for name, value in {**self.env, **(env or {})}.items()}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        options = {"cwd": self.project, **streams, **options}
        self._processes.append(subprocess.Popen(list(map(str, command)), env=variables, **options))
        return self._processes[-1]

    def run(self, *command, stdin=None, status=0, **options):
        result = finish(self.start(*command, **options), stdin)
        assert status in (None, result.status), result
        return result

    def install(self, zipapp, python=PYTHON, **options):
        return self.run(python, zipapp, "--install", **options)

    def mailbox(self, *arguments, **options):
        return self.run(self.launcher, *arguments, **options)

    def json(self, *arguments, **options):
        return self.mailbox(*arguments, "--format", "json", **options).json()

    def version(self):
        return self.json("--version")["version"]

    def trees(self):
        return sorted(path.parent for path in self.home.rglob("folders.txt"))

    def powershell(self, script, **options):
        # Wine has a `powershell` that does nothing.
        shell = program("powershell" if os.name == "nt" and not IS_WINE else "pwsh")
        return self.run(shell, "-NoProfile", "-NonInteractive", "-Command", script, **options)

    def stop_all(self):
        for process in self._processes:
            if process.poll() is None:
                process.kill()
                process.wait()


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def make_wheel(folder, name, source="", *, version="1.0", requires=(), plugin=True, tag="py3-none-any"):
    about = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {line}" for line in requires)]
    about += [f"Provides-Extra: {extra}" for extra in re.findall(r'extra == "(\w+)"', " ".join(requires))]
    metadata = {
        "METADATA": "\n".join(["Metadata-Version: 2.1", *about, ""]),
        "WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        "entry_points.txt": f"[ainbox]\n{name} = {name}\n" if plugin else "",
        "RECORD": "",
    }
    path = folder / f"{name}-{version}-{tag}.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{name}.py", source)
        for file, text in metadata.items():
            wheel.writestr(f"{name}-{version}.dist-info/{file}", text)
    return path
