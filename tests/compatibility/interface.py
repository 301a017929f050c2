"""What a program offers, as one line for each fact, found only through what its users can see.

A later program must have every fact of a release. A fact with " requires " is the reverse: none may be added.
"""

import html
import json
import re
from pathlib import Path

from compatibility.releases import leaves, lines_of
from compatibility.tour import COMMAND_LINES, TOOL_CALLS, WEB_SCENE

from support.mcp_client import Client
from support.web import Dashboard


def commands_in(reference):
    """Those of docs/commands.md."""
    return re.findall(r"(?m)^##+ (mailbox.*)$", reference)


def flags(program, commands):
    alice = program.agent("alice")
    for command in commands:
        shown = alice.run(*command.split()[1:], "--help", status=None, **program.options())
        if shown.status == 0:
            yield f"{command} exists"
            yield from (f"{command} {fact}" for fact in (*_arguments(shown.out), *_options(shown.out)))


def _arguments(help):
    usage = re.search(r"(?s)\[OPTIONS\](.*?)\n\n", help)[1]
    for place, word in enumerate(re.sub(r"\[?COMMAND\]? \[ARGS\]\.\.\.", "", usage).split(), 1):
        yield f"takes argument {place}"
        yield from (f"takes {choice} as argument {place}" for choice in _choices(word))
        if word.endswith("..."):
            yield f"repeats argument {place}"
        if not word.startswith("["):
            yield f"requires argument {place}"


def _options(help):
    options = help.partition("\nOptions:")[2]  # A line of the description may start with a flag too.
    for spelling, text in re.findall(r"(?m)^  (-\S+(?: \S+)*)(.*(?:\n {3,}.*)*)", options):
        words = spelling.replace(",", "").split()
        names = [word for word in words if word.startswith("-")]
        values = words[len(names) :]
        for name in names:
            yield f"{name} takes {len(values)}"
            yield from (f"{name} accepts {choice}" for value in values for choice in _choices(value))
        if re.search(r"required\]", text):
            yield f"requires {names[0]}"


def _choices(metavar):
    return metavar.strip("[]{}").split("|") if "|" in metavar else []


def _keys(subject, value):
    for path, leaf in leaves(value):
        path = re.sub(r"\[\d+\]", "[]", path)
        kind = {bool: "boolean", int: "number", float: "number", str: "string"}.get(type(leaf))
        if path.endswith(".length"):
            yield f"{subject} gives {path.removesuffix('.length') or '.'} as a list"
        else:
            yield f"{subject} gives {path or '.'}"
            if kind:
                yield f"{subject} gives {path or '.'} as a {kind}"


def output(program):
    for line in lines_of(COMMAND_LINES):
        result = program.run(line, status=None)
        yield f"`{line}` exits {result.status}"
        yield from _keys(f"`{line}`", result.json())
        if code := re.search(r'"code": ?"(\w+)"', result.out):
            yield f"`{line}` has the code {code[1]}"


def tools(program):
    program.run("task = alice: send --now --to alice --subject s --body b")
    program.run("poll = alice: create-poll --question q --option x,y")
    client = Client(program.agent("alice"), **program.options())
    try:
        for tool in client.request("tools/list")["result"]["tools"]:
            subject, schema = f"tool {tool['name']}", tool["inputSchema"]
            yield f"{subject} exists"
            yield from (f"{subject} requires {name}" for name in schema.get("required", []))
            for name, argument in schema["properties"].items():
                yield f"{subject} takes {name} as {argument['type']}"
                yield from (f"{subject} accepts {one} for {name}" for one in argument.get("enum", []))
        for name, arguments in TOOL_CALLS:
            filled = {
                key: program.names[value[1:]] if str(value)[0] == "$" else value
                for key, value in arguments.items()
            }
            yield from _keys(f"tool {name} with {json.dumps(arguments)}", client.call(name, **filled))
    finally:
        client.close()


def routes(program):
    for line in lines_of(WEB_SCENE):
        program.run(line, status=None)
    alice = program.agent("alice")
    try:
        web = Dashboard(alice, **program.options())
        page = web.html()
        for name in re.findall(r'static/([\w.]+)"', page):
            yield f"GET /static/{name} answers {web.request(f'{web.root}static/{name}').status}"
        run = re.search(r"[?;]run=(\w+)", page)[1]
        for name, value in {"q": "needle", "thread": "plan", "run": run}.items():
            if _text(web.html(**{name: value})) != _text(page):
                yield f"GET / takes {name}"
        for action in ("mark_read", "reply", "answer", "answer_in_run", "vote", "release"):
            fields = _form(web.html(thread="plan"), action)
            yield from (f"POST /do/{action} takes {name}" for name in fields)
            yield from _keys(f"POST /do/{action}", web.do(action, **fields))
        yield from _keys("POST /do/vote with no fields", web.do("vote"))
    finally:
        alice.stop_all()


def _text(page):
    """Without the ages, which change by themselves."""
    return re.sub(r"<[^>]*>|\d", "", page)


def _form(page, action):
    """The fields that a browser would post."""
    form = re.search(rf'(?s)<form[^>]* data-action="{action}".*?</form>', page)[0]
    fields = dict.fromkeys(re.findall(r' name="(\w+)"', form), "bob")
    for hidden in re.findall(r"data-fields='([^']*)'", form):
        fields |= json.loads(html.unescape(hidden))
    return fields


def python_api(program):
    return program.python((Path(__file__).parent / "public_names.py").read_text("utf-8")).splitlines()


def broken(promised, found):
    promised, found = set(promised), set(found)
    lost = [f"Lost: {fact}" for fact in promised - found if " requires " not in fact]
    added = [fact for fact in found - promised if f"{fact.partition(' requires ')[0]} exists" in promised]
    return sorted([*lost, *(f"New: {fact}" for fact in added)])


PARTS = {"output": output, "tools": tools, "routes": routes, "python_api": python_api}
