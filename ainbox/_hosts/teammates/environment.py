"""What a teammate's processes inherit, where its host may come from, and ending those processes."""

from __future__ import annotations

import os

from ainbox._core.config import host_sessions, paths
from ainbox._core.config.settings import AGENT_ID
from ainbox._core.errors import InvalidValueError, NotFoundError
from ainbox._core.system import files, process_tree
from ainbox._core.system.text import clip
from ainbox._hosts import programs
from ainbox._hosts.adapters.host import Host, known_hosts
from ainbox._plugins.manager import Plugins

from .records import Teammate

_OF_GIT = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_CONFIG_PARAMETERS")
_ALERT_SENDER = "--after-activity-in="
"""That process ends by itself, and may be about to tell the person of this teammate."""


def host_named(plugins: Plugins, name: str) -> Host:
    hosts = {host.name: host for host in known_hosts(plugins)}
    if name.lower() not in hosts:
        raise InvalidValueError(f"There is no host {clip(name)!r}", f"Give one of {', '.join(hosts)}.")
    return hosts[name.lower()]


def program_of(host: Host, project: str) -> str:
    """Variables such as PATH and HOME could lead into the project, where agents write what they like."""
    if (program := programs.path_of(host)) is None:
        hint = f"Install it, or set {programs.variable_of(host)} to its program."
        raise NotFoundError(f"{host.title} was not found", hint)
    inside = os.path.join(os.path.realpath(project), "")
    for path in (program, host.config_folder(), paths.global_config()):
        if os.path.realpath(path).startswith(inside) and not paths.is_home(project):
            raise InvalidValueError(
                f"{path} is inside the project, so it may not decide what a teammate can do",
                "Start it with the variables of your own terminal.",
            )
    return program


def inherited(plugins: Plugins) -> dict[str, str]:
    """This process's variables, less those of the session that it runs in."""
    hosts = known_hosts(plugins)
    dropped = {
        *(name for host in hosts for name in host.session_variables),
        *host_sessions.ID_VARIABLES,
        *host_sessions.SIGN_VARIABLES,
        *_OF_GIT,
        *(AGENT_ID.variable, "MAILBOX_HOOKS", "PLUGIN_ROOT"),
    }
    absolute = {name: value for host in hosts for name, value in host.variables().items()}
    path = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
    variables = {**os.environ, **absolute, "PATH": path, "PWD": files.home()}
    return {name: value for name, value in variables.items() if name not in dropped}


def of_host(plugins: Plugins, teammate: Teammate) -> dict[str, str]:
    return {**inherited(plugins), str(AGENT_ID.variable): teammate.name, "PWD": teammate.folder}


def end_processes(teammate: Teammate, root: int | None = None) -> None:
    process_tree.end(f"{host_sessions.TEAMMATE_VARIABLE}={teammate.tag}", root, sparing=_ALERT_SENDER)
