"""The forms in which queries and rows cross to the Go tests."""

import datetime as dt
from decimal import Decimal
from typing import TypeAlias, TypedDict

Cell: TypeAlias = "str | list[Cell] | dict[str, Cell] | None"


class Predicate(TypedDict):
    column: str
    op: str  # "=", "<", ">=" or "is null"
    literal: str


class Query(TypedDict):
    columns: list[str]
    where: list[Predicate] | None
    at: str  # a branch or tag, or empty for main


class Answer(TypedDict):
    rows: list[list[Cell]]
    files: int | None  # how many data files the engine planned to read, where it tells


def cell(value: object) -> Cell:
    """Spells a value as the Go tests do. Structs and maps are both dicts."""
    match value:
        case None:
            return None
        case bool():
            return str(value).lower()
        case float():
            return f"{value:+.16e}"
        case Decimal():
            return f"{value:f}"
        case dt.datetime():  # these processes run in UTC
            return value.replace(tzinfo=None).isoformat(timespec="microseconds")
        case dt.time():
            return value.isoformat(timespec="microseconds")
        case bytes() | bytearray():
            return value.hex()
        case list():
            return [cell(item) for item in value]
        case dict():
            return {str(cell(key)): cell(item) for key, item in value.items()}
        case _:
            return str(value)
