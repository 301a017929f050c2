"""PyYAML with limits. It is slow to import, so callers import this only for text that needs it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import yaml

from ainbox._core.errors import Malformed

_MAX_DEPTH = 20
_MAX_VALUES = 20_000


def load(text: str) -> Any:
    """Strings, lists and dicts only: no tag builds an object, and `007` or `no` stays a string."""
    with _checked(text):
        return yaml.load(text, Loader=yaml.BaseLoader)


def load_pairs(text: str) -> list[tuple[str, Any]]:
    """The keys and values of a mapping. A key that is there twice comes twice, where `load` drops one."""
    pairs = []
    with _checked(text):
        build = yaml.BaseLoader("").construct_document
        for document in yaml.compose_all(text, Loader=yaml.BaseLoader):
            if document.value and not isinstance(document, yaml.MappingNode):
                raise Malformed("it is not a list of `key: value` lines")
            pairs += [(build(key), build(value)) for key, value in document.value]
    if not all(isinstance(key, str) for key, _ in pairs):
        raise Malformed("one of its keys is a list or a mapping")
    return pairs


@contextmanager
def _checked(text: str) -> Iterator[None]:
    try:
        _check_size(text)
        yield
    except yaml.MarkedYAMLError as error:
        line = f" (line {error.problem_mark.line + 1})" if error.problem_mark else ""
        raise Malformed(f"it is not valid YAML: {error.problem}{line}") from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise Malformed(f"it is not valid YAML: {str(error).splitlines()[0]}") from None


def _check_size(text: str) -> None:
    """Count the values as they would be with every alias written out."""
    sizes: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    total = 0
    for event in yaml.parse(text, Loader=yaml.BaseLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, total))
            total += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_collections.pop()
            sizes[anchor] = total - before
        elif isinstance(event, yaml.AliasEvent):
            total += sizes.get(event.anchor, 1)
        elif isinstance(event, yaml.ScalarEvent):
            total += 1
        if len(open_collections) > _MAX_DEPTH:
            raise Malformed(f"its YAML is nested more than {_MAX_DEPTH} deep")
        if total > _MAX_VALUES:
            raise Malformed(f"its YAML expands to more than {_MAX_VALUES} values")
