"""Reads a YAML file into typed records.

Each scalar is read as the type that its key expects. YAML's own guesses would make 040001 octal, 1e-3 text and a
genset called NO false, and would keep the last of two equal keys.
"""

import copy
import difflib
import math
import re
import types
import typing
from collections.abc import Iterable
from enum import Enum
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
import yaml

from emsd.errors import InputError

MAX_BYTES = 1_000_000
STANDARD_OUTPUT = Path("-")
NULL = "tag:yaml.org,2002:null"
FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}

Record = TypeVar("Record", bound=msgspec.Struct)


def read_document(path: Path, record: type[Record]) -> Record:
    """A record's `__post_init__` raises ValueError to refuse it. A relative Path starts at the file's folder."""
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise InputError(f"{path}: larger than {MAX_BYTES // 1_000_000} MB, which is the limit for this file")
        root = yaml.compose(text, yaml.SafeLoader)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: not valid YAML: {error.problem}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: not YAML text in UTF-8: {str(error).splitlines()[0]}") from error
    if root is None:
        raise InputError(f"{path}: the file is empty")
    return typing.cast(Record, Place(path, root, "").read(record))


def quoted(value: object) -> str:
    """Cut short: a log that is given as the configuration is one long value."""
    return repr(value) if len(repr(value)) <= 80 else f"{repr(value)[:77]}..."


def bare(annotation: Any) -> Any:
    """The class behind an annotation, without its limits or arguments."""
    origin = typing.get_origin(annotation)
    return bare(typing.get_args(annotation)[0]) if origin is Annotated else origin or annotation


def node_kind(annotation: Any) -> type[yaml.Node]:
    kind = bare(annotation)
    if kind is tuple:
        return yaml.SequenceNode
    return yaml.MappingNode if issubclass(kind, dict | msgspec.Struct) else yaml.ScalarNode


def suggestion(word: str, known: Iterable[str]) -> str:
    names = list(known)
    close = difflib.get_close_matches(word.lower(), names, n=1)
    return f"did you mean `{close[0]}`?" if close else f"the choices are {', '.join(names)}"


class Place(msgspec.Struct, frozen=True):
    """A node of the document, and the key that leads to it."""

    path: Path
    node: yaml.Node
    key: str

    def fault(self, problem: str) -> InputError:
        where = f", line {self.node.start_mark.line + 1}: {self.key}" if self.key else ""
        return InputError(f"{self.path}{where}: {problem}")

    def read(self, annotation: Any) -> Any:
        if bare(annotation) in (typing.Union, types.UnionType):
            choices = [choice for choice in typing.get_args(annotation) if choice is not types.NoneType]
            annotation = next((choice for choice in choices if isinstance(self.node, node_kind(choice))), choices[0])
        expected = node_kind(annotation)
        if not isinstance(self.node, expected):
            shapes = {yaml.ScalarNode: "one value", yaml.SequenceNode: "a list", yaml.MappingNode: "keys with values"}
            found = quoted(self.node.value) if isinstance(self.node, yaml.ScalarNode) else shapes[type(self.node)]
            raise self.fault(f"found {found}, expected {shapes[expected]}")
        try:
            return self.value(annotation)
        except ValueError as error:
            raise self.fault(str(error)) from error

    def value(self, annotation: Any) -> Any:
        kind = bare(annotation)
        unlimited, *limits = typing.get_args(annotation) if typing.get_origin(annotation) is Annotated else [annotation]
        if issubclass(kind, msgspec.Struct):
            return self.record(kind)
        if kind is dict:
            key_type, value_type = typing.get_args(unlimited)
            return {key.read(key_type): value.read(value_type) for key, value in self.entries().values()}
        if kind is tuple:
            return self.items(typing.get_args(unlimited), most=limits[0].max_length if limits else None)
        value = self.scalar(kind, self.node.value.strip())
        try:
            return msgspec.convert(value, annotation) if limits else value
        except msgspec.ValidationError as error:
            wanted = re.sub(r"Expected `(float|int)`", "expected a number", str(error))
            raise ValueError(f"found {quoted(value)}, {wanted.replace('Expected `str`', 'expected text')}") from error

    def entries(self) -> dict[str, tuple["Place", "Place"]]:
        """The keys with their values; the keys written here override those merged in with `<<`."""
        written: set[str] = set()
        for key, _ in self.node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.fault("a key must be plain text")
            if key.value in written:
                raise self.child(key, key.value).fault("this key is repeated")
            written.add(key.value)
        # Flattening rewrites the nodes that it merges, and those may be read again in their own place.
        merged = copy.deepcopy(self.node) if "<<" in written else self.node
        try:
            yaml.SafeLoader("").flatten_mapping(typing.cast(yaml.MappingNode, merged))
        except yaml.MarkedYAMLError as error:
            raise self.fault(str(error.problem)) from error
        return {key.value: (self.child(key, key.value), self.child(value, key.value)) for key, value in merged.value}

    def child(self, node: yaml.Node, key: str) -> "Place":
        return Place(self.path, node, f"{self.key}.{key}" if self.key else key)

    def record(self, kind: type[msgspec.Struct]) -> msgspec.Struct:
        fields = {field.encode_name: field for field in msgspec.structs.fields(kind)}
        values = {}
        for name, (key, value) in self.entries().items():
            if name not in fields:
                raise key.fault(f"unknown key; {suggestion(name, fields)}")
            if value.node.tag != NULL:
                values[fields[name].name] = value.read(fields[name].type)
        for name, field in fields.items():
            if field.required and field.name not in values:
                raise self.fault(f"the key `{name}` is missing")
        return kind(**values)

    def items(self, item_types: tuple[Any, ...], most: int | None) -> tuple[Any, ...]:
        nodes = self.node.value
        if most is not None and len(nodes) > most:
            raise ValueError(f"found {len(nodes)} entries, and the limit is {most}")
        if item_types[-1] is Ellipsis:
            item_types = item_types[:1] * len(nodes)
        if len(nodes) != len(item_types):
            raise ValueError(f"found {len(nodes)} entries, expected {len(item_types)}")
        places = (Place(self.path, node, f"{self.key}[{index}]") for index, node in enumerate(nodes))
        return tuple(place.read(item_type) for place, item_type in zip(places, item_types, strict=True))

    def scalar(self, kind: Any, text: str) -> Any:
        if not text.isprintable():
            raise ValueError(f"found {quoted(text)}, expected one line of printable text")
        if issubclass(kind, Enum):
            return choice(text, {member.value: member for member in kind})
        if kind is bool:
            return choice(text, FLAGS)
        if kind is Path:
            return STANDARD_OUTPUT if text == "-" else self.path.parent / Path(text).expanduser()
        return number(text, kind) if kind in (int, float) else kind(text)


def choice(text: str, choices: dict[str, Any]) -> Any:
    for name, value in choices.items():
        if name.lower() == text.lower():
            return value
    raise ValueError(f"found {quoted(text)}; the choices are {', '.join(choices)}")


def number(text: str, kind: type) -> float:
    try:
        value = int(text, 16) if text.lower().startswith("0x") else int(text) if text.isdigit() else float(text)
        sound = math.isfinite(value) and (kind is float or value == int(value))
    except (ValueError, OverflowError):
        sound = False
    if not sound:
        wanted = "a whole number" if kind is int else "a number such as 1250.5, with no unit or separator"
        raise ValueError(f"found {quoted(text)}, expected {wanted}")
    return int(value) if kind is int else float(value)
