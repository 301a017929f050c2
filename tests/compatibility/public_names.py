"""Prints the public Python API of whichever `ainbox` it can import, one fact on each line."""

import inspect

import ainbox
import ainbox.testing


def signature_of(subject, function):
    parameters = [one for one in inspect.signature(function).parameters.values() if one.name != "self"]
    for place, one in enumerate(parameters, 1):
        if one.name.startswith("_") or one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            continue
        yield f"{subject} takes {one.name}"
        if one.kind != one.KEYWORD_ONLY:
            yield f"{subject} takes {one.name} in place {place}"
        if one.default is one.empty:
            yield f"{subject} requires {one.name}"
        elif isinstance(one.default, str | int | float | None):
            yield f"{subject} defaults {one.name} to {one.default!r}"


def members_of(subject, kind):
    for base in kind.__mro__[1:]:
        if base.__name__ in (*ainbox.__all__, "Exception", "tuple"):
            yield f"{subject} is a {base.__name__}"
    ours = [base for base in kind.__mro__ if base.__module__.startswith("ainbox")]
    if inspect.isfunction(kind.__init__) or issubclass(kind, tuple):
        yield from signature_of(subject, kind)
    for name in {name for base in ours for name in (*vars(base), *inspect.get_annotations(base))}:
        if not name.startswith("_"):
            yield f"{subject}.{name} exists"
            member = getattr(kind, name, None)
            if inspect.isfunction(member):
                yield from signature_of(f"{subject}.{name}", member)
            elif name in ("code", "exit_status"):
                yield f"{subject}.{name} is {member}"


def facts():
    for module in (ainbox, ainbox.testing):
        for name in module.__all__:
            subject, value = f"{module.__name__}.{name}", getattr(module, name)
            yield f"{subject} exists"
            if inspect.isclass(value):
                yield from members_of(subject, value)
    for made in (ainbox.Mailbox(), ainbox.TimedOutError("Late"), ainbox.Command("a", "b", "c:d")):
        yield from (
            f"ainbox.{type(made).__name__}.{name} exists"
            for name in dir(made)
            if name[0] != "_" and not hasattr(Exception, name)
        )


if __name__ == "__main__":
    print(*facts(), sep="\n")
