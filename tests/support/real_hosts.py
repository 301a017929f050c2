"""Running the real agent hosts with a throwaway home, against the scripted model. A subclass per host."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from support import Result, program


def bare_path(folder):
    """A PATH with a Python, Node.js and the system's tools, but neither `mailbox` nor a host."""
    folder.mkdir(exist_ok=True)
    python = os.path.realpath(sys._base_executable)
    for name, target in {"python3": python, "node": program("node"), "git": program("git")}.items():
        if not (folder / name).exists():
            (folder / name).symlink_to(target)
    path = os.pathsep.join([str(folder), "/usr/bin", "/bin"])
    assert not shutil.which("mailbox", path=path)
    return path


class RealHost:
    name = ""
    unattended = ()
    """The arguments with which it runs shell commands unasked."""

    def __init__(self, home, model, cache):
        """`cache` is a folder that outlasts one test."""
        self.program = program(self.name)
        self.home = Path(home)
        self.prepare(Path(cache))
        scratch = self.home.parent / "tmp"
        scratch.mkdir(exist_ok=True)
        self.env = {
            "HOME": str(home),
            "PATH": bare_path(self.home.parent / "bin"),
            "SHELL": "/bin/bash",
            **dict.fromkeys(("TMPDIR", "XDG_RUNTIME_DIR"), str(scratch)),
            f"MAILBOX_{self.name.upper()}_BIN": self.program,
            **self.variables(model.url, str(scratch)),
        }

    def prepare(self, cache):
        """Put what the host needs in its home folder."""

    def variables(self, model_url, scratch):
        raise NotImplementedError

    def trust(self, folder):
        """Answer beforehand what its interactive interface would ask on starting there."""

    def with_mailbox(self):
        """Puts the `mailbox` under test on its PATH."""
        self.env["PATH"] += os.pathsep + sysconfig.get_path("scripts")
        return self

    def run(self, *arguments, cwd=None, status=0, env=None):
        done = subprocess.run(
            [self.program, *map(str, arguments)],
            cwd=cwd or self.home,
            env={**self.env, **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=240,
            check=False,
        )
        result = Result(done.returncode, done.stdout, done.stderr)
        assert status in (None, result.status), result
        return result

    def scrubbed(self, command):
        """`command` with this host's variables and no others, for a `mailbox` that will start the host."""
        return [program("env"), "-i", *(f"{name}={value}" for name, value in self.env.items()), *command]

    def prompt(self, text, folder, *arguments, **options):
        """One headless session in `folder`."""
        return self.run("-p", text, *arguments, *self.unattended, cwd=folder, **options)

    def install(self, source, *plugins):
        """As a user would."""
        self.run("plugin", "marketplace", "add", source)
        for plugin in plugins or ("ainbox",):
            self.run("plugin", "install", f"{plugin}@ainbox-marketplace")

    def plugins(self):
        """The names of ours that it has installed."""
        listed = json.loads(self.run("plugin", "list", "--json").out)
        ours = [
            entry
            for entry in listed
            if "ainbox-marketplace" in f"{entry.get('id')} {entry.get('marketplace')}"
        ]
        return sorted(
            entry.get("id", entry.get("name")).partition("@")[0] for entry in ours if entry["enabled"]
        )


class Claude(RealHost):
    name = "claude"
    unattended = ("--allowedTools", "Bash,mcp__plugin_ainbox_ainbox")

    def trust(self, folder):
        key = {"approved": [self.env["ANTHROPIC_API_KEY"]]}
        trusted = {str(folder): {"hasTrustDialogAccepted": True}}
        answers = {"hasCompletedOnboarding": True, "customApiKeyResponses": key, "projects": trusted}
        (self.home / ".claude.json").write_text(json.dumps(answers))

    def variables(self, model_url, scratch):
        quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER")
        return {
            "ANTHROPIC_BASE_URL": model_url,
            "ANTHROPIC_API_KEY": "scripted",
            "CLAUDE_CODE_TMPDIR": scratch,
            **dict.fromkeys(quiet, "1"),
        }


class Copilot(RealHost):
    name = "copilot"
    unattended = ("--allow-all-tools",)

    def trust(self, folder):
        (self.home / ".copilot").mkdir(exist_ok=True)
        (self.home / ".copilot" / "config.json").write_text(json.dumps({"trustedFolders": [str(folder)]}))

    def prepare(self, cache):
        """It takes seconds to unpack itself."""
        unpacked = self.home / ".cache" / "copilot" / "pkg"
        if not unpacked.exists():
            for folder in (unpacked.parent, cache / "copilot"):
                folder.mkdir(parents=True, exist_ok=True)
            unpacked.symlink_to(cache / "copilot")

    def variables(self, model_url, scratch):
        return {
            "COPILOT_PROVIDER_BASE_URL": f"{model_url}/v1",
            "COPILOT_PROVIDER_API_KEY": "scripted",
            "COPILOT_MODEL": "gpt-4.1",
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
        }


class Codex(RealHost):
    """In the sandbox of a trusted project, less /tmp, where this home folder would be writable."""

    name = "codex"
    unattended = ("--dangerously-bypass-hook-trust",)

    def __init__(self, home, model, cache):
        super().__init__(home, model, cache)
        (self.home / ".codex").mkdir(exist_ok=True)
        (self.home / ".codex" / "config.toml").write_text(
            'model = "scripted"\nmodel_provider = "scripted"\nsandbox_mode = "workspace-write"\n'
            "check_for_update_on_startup = false\nanalytics.enabled = false\n"
            "features.shell_snapshot = false\n"
            "[sandbox_workspace_write]\nexclude_slash_tmp = true\n"
            f'[model_providers.scripted]\nname = "scripted"\nbase_url = "{model.url}/v1"\n'
            'env_key = "SCRIPTED_KEY"\nwire_api = "responses"\n'
        )

    def trust(self, folder):
        with open(self.home / ".codex" / "config.toml", "a") as config:
            config.write(f'[projects."{folder}"]\ntrust_level = "trusted"\n')

    def variables(self, model_url, scratch):
        """It would fetch its maker's list of plugins. As a proxy, the model's server refuses that."""
        return {"SCRIPTED_KEY": "scripted", "https_proxy": model_url}

    def prompt(self, text, folder, *arguments, **options):
        headless = ("exec", "--skip-git-repo-check", *self.unattended)
        return self.run(*headless, *arguments, text, cwd=folder, **options)

    def install(self, source, *plugins):
        self.run("plugin", "marketplace", "add", source)
        for plugin in plugins or ("ainbox",):
            self.run("plugin", "add", f"{plugin}@ainbox-marketplace")

    def plugins(self):
        listed = json.loads(self.run("plugin", "list", "--json").out)["installed"]
        return sorted(entry["name"] for entry in listed if entry["enabled"])


class Gemini(RealHost):
    name = "gemini"
    unattended = ("--skip-trust", "--model", "gemini-2.5-flash", "--approval-mode", "yolo")

    def prepare(self, cache):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "tools": {"useRipgrep": False},
        }
        (self.home / ".gemini").mkdir(exist_ok=True)
        (self.home / ".gemini" / "settings.json").write_text(json.dumps(settings))
        self._compiled = cache / "node"

    def trust(self, folder):
        (self.home / ".gemini" / "trustedFolders.json").write_text(json.dumps({str(folder): "TRUST_FOLDER"}))

    def variables(self, model_url, scratch):
        return {
            "GOOGLE_GEMINI_BASE_URL": model_url,
            "GEMINI_API_KEY": "scripted",
            "NODE_COMPILE_CACHE": str(self._compiled),
        }

    def install(self, source):
        extension = Path(source) / "plugins" / "gemini" / "ainbox"
        self.run("extensions", "install", extension, "--consent", env={"GEMINI_CLI_TRUST_WORKSPACE": "true"})

    def plugins(self):
        return [path.parent.name for path in self.home.glob(".gemini/extensions/*/.gemini-extension-*")]


class Qwen(RealHost):
    name = "qwen"
    unattended = ("--approval-mode", "yolo")

    def prepare(self, cache):
        """Without `$version`, it would write the file anew."""
        settings = {
            "$version": 4,
            "security": {"auth": {"selectedType": "openai"}},
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
            "tools": {"useRipgrep": False},
            "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
            "ui": {"enableFollowupSuggestions": False},
            "model": {"generationConfig": {"maxRetries": 0}},
        }
        (self.home / ".qwen").mkdir(exist_ok=True)
        (self.home / ".qwen" / "settings.json").write_text(json.dumps(settings))
        self._compiled = cache / "node"

    def variables(self, model_url, scratch):
        return {
            "OPENAI_BASE_URL": f"{model_url}/qwen",
            "OPENAI_API_KEY": "scripted",
            "OPENAI_MODEL": "scripted",
            "NODE_COMPILE_CACHE": str(self._compiled),
        }

    def install(self, source):
        self.run("extensions", "install", Path(source) / "plugins" / "qwen" / "ainbox", "--consent")

    def plugins(self):
        return [path.parent.name for path in self.home.glob(".qwen/extensions/*/.qwen-extension-*")]


class OpenCode(RealHost):
    """Only `mailbox init -g` installs our plugin in it."""

    name = "opencode"

    def __init__(self, home, model, cache):
        super().__init__(home, model, cache)
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{model.url}/opencode", "apiKey": "scripted"},
            "models": {"scripted": {}, "gpt-5": {}},
        }
        settings = {
            "$schema": "https://opencode.ai/config.json",
            "provider": {"scripted": provider},
            "enabled_providers": ["scripted"],
            "model": "scripted/scripted",
            "agent": {"title": {"disable": True}},
            "snapshot": False,
        }
        # At each start it would fetch this package, unless that seems to be there.
        lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        self.settings = self.home / ".config" / "opencode"
        (self.settings / "node_modules").mkdir(parents=True, exist_ok=True)
        (self.settings / "package-lock.json").write_text(json.dumps(lock))
        (self.settings / "config.json").write_text(json.dumps(settings))

    def variables(self, model_url, scratch):
        """As a proxy and as a registry, the model's server refuses whatever else it would fetch."""
        quiet = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        return {
            **dict.fromkeys(("https_proxy", "npm_config_registry"), model_url),
            **{f"OPENCODE_DISABLE_{what}": "true" for what in quiet},
        }

    def prompt(self, text, folder, *arguments, **options):
        return self.run("run", *arguments, text, cwd=folder, **options)

    def plugins(self):
        return [path.stem for path in self.settings.glob("plugins/*")]


HOSTS = {host.name: host for host in (Claude, Copilot, Codex, Gemini, Qwen, OpenCode)}
