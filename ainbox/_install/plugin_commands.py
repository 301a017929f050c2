"""`plugins`, with `install` and `uninstall`."""

from __future__ import annotations

import click

from ainbox._cli.invocation import Invocation
from ainbox._core.errors import UsageError
from ainbox._core.system import extras, installation
from ainbox._core.system.text import inert_line

from . import plugin_sets


@click.group(invoke_without_command=True)
@click.pass_context
def plugins(ctx: click.Context) -> None:
    """List the plugins, with what each adds or why it was skipped."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_plugins)


@plugins.command("list")
@click.pass_obj
def list_plugins(invocation: Invocation) -> None:
    """The same as with no command."""
    commands = list(invocation._plugins.commands())
    described = [
        {
            "name": plugin.name,
            "package": plugin.package,
            "hooks": sorted(plugin.hooks or ()),
            "commands": [command.name for owner, command in commands if owner is plugin],
            "error": plugin.fault,
        }
        for plugin in invocation._plugins.every()
    ]
    lines = [
        f"{plugin.name} ({plugin.package or 'built in'}): "
        + (f"broken: {plugin.fault}" if plugin.fault else ", ".join(sorted(plugin.hooks or ())) or "no hooks")
        for plugin in invocation._plugins.every()
    ]
    invocation.show("\n".join(map(inert_line, lines)), described)


@plugins.command(short_help="Add plugins or extras.")
@click.argument("specs", nargs=-1, required=True, metavar="SPEC...")
@click.pass_obj
def install(invocation: Invocation, specs: tuple[str, ...]) -> None:
    """Add or upgrade plugins, or extras of AInbox. They stay through upgrades.

    SPEC is the name of an extra, or what pip takes: a package, a path or a URL.
    A plugin runs with your rights.
    """
    request = plugin_sets.parse_specs(specs)
    needed = [line for extra in request.extras for line in extras.requirements()[extra]]
    _require_zipapp("install", [*needed, *(package.spec for package in request.packages)])
    installed = plugin_sets.install(request)
    invocation.show(inert_line(f"Installed {', '.join(installed)}"), {"installed": installed})


@plugins.command(short_help="Remove plugins or extras.")
@click.argument("specs", nargs=-1, required=True, metavar="SPEC...")
@click.pass_obj
def uninstall(invocation: Invocation, specs: tuple[str, ...]) -> None:
    """Remove plugins or extras, with the packages that only they need.

    SPEC is the name of the plugin, package or extra, or what it was installed from.
    """
    packages = {one.name: one.package.split()[0] for one in invocation._plugins.every() if one.package}
    named = [extras.requirements().get(spec) or [packages.get(spec, spec)] for spec in specs]
    _require_zipapp("uninstall", [package for group in named for package in group])
    removed = plugin_sets.uninstall(specs)
    invocation.show(inert_line(f"Removed {', '.join(removed)}"), {"removed": removed})


def _require_zipapp(verb: str, packages: list[str]) -> None:
    if not installation.zipapp_command:
        raise UsageError(
            f"The packages of this `mailbox` are looked after by {extras.installer()}",
            f"Run: {extras.package_line(verb, packages)}",
        )
