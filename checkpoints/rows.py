"""Plain SQL for the statements that every write makes.

The ORM compiles each query anew, and that was most of a checkpoint's cost. These statements are
built once from the models' own fields, and values pass through the fields' own conversions, so
they read and store exactly what the ORM would.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Field, Model

Row = TypeVar("Row", bound=Model)


def select_one(model: type[Row], *, lock: bool = False, **equal: object) -> Row | None:
    return _fetch(model, _select(model, tuple(equal), lock), _prepared(model, equal))


def select_where(model: type[Row], condition: str, values: Sequence[object]) -> Row | None:
    """`condition` is SQL written by us, never by a caller."""
    return _fetch(model, f"{_select(model, (), False)} WHERE {condition}", values)


def insert(rows: Sequence[Model]) -> None:
    """Rows of one model. An automatic primary key is not read back."""
    if not rows:
        return
    connection = connections[DEFAULT_DB_ALIAS]
    sql, fields = _insert(type(rows[0]))
    values = [
        [field.get_db_prep_save(getattr(row, field.attname), connection) for field in fields]
        for row in rows
    ]
    with connection.cursor() as cursor:
        if len(values) == 1:
            cursor.execute(sql, values[0])
        else:
            cursor.executemany(sql, values)
    for row in rows:
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def update(row: Model, columns: dict[str, object]) -> None:
    if columns:
        model = type(row)
        with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
            values = _prepared(model, columns) + _prepared(model, {"id": row.pk})
            cursor.execute(_update(model, tuple(columns)), values)


def _fetch(model: type[Row], sql: str, values: Sequence[Any]) -> Row | None:
    connection = connections[DEFAULT_DB_ALIAS]
    with connection.cursor() as cursor:
        cursor.execute(sql, values)
        found = cursor.fetchone()
    if found is None:
        return None
    row = list(found)
    for position, column, convert in _converters(model):
        row[position] = convert(row[position], column, connection)
    return model.from_db(DEFAULT_DB_ALIAS, list(_fields(model)), row)


def _prepared(model: type[Model], values: dict[str, object]) -> list[Any]:
    fields, connection = _fields(model), connections[DEFAULT_DB_ALIAS]
    return [fields[name].get_db_prep_save(value, connection) for name, value in values.items()]


@cache
def _fields(model: type[Model]) -> dict[str, "Field[Any, Any]"]:
    return {field.attname: field for field in model._meta.concrete_fields}


@cache
def _converters(model: type[Model]) -> list[tuple[int, Any, Any]]:
    connection = connections[DEFAULT_DB_ALIAS]
    columns: list[Any] = [field.get_col(model._meta.db_table) for field in _fields(model).values()]
    return [
        (position, column, convert)
        for position, column in enumerate(columns)
        for convert in connection.ops.get_db_converters(column)
        + column.get_db_converters(connection)
    ]


@cache
def _select(model: type[Model], equal: tuple[str, ...], lock: bool) -> str:
    sql = f"SELECT {_list(tuple(_fields(model)))} FROM {model._meta.db_table}"
    if equal:
        sql += " WHERE " + " AND ".join(f'"{name}" = %s' for name in equal)
    # SQLite has no row locks. There, the transaction already holds the whole database.
    has_row_locks = connections[DEFAULT_DB_ALIAS].features.has_select_for_update
    return f"{sql} FOR NO KEY UPDATE" if lock and has_row_locks else sql


@cache
def _insert(model: type[Model]) -> tuple[str, list["Field[Any, Any]"]]:
    fields = {name: f for name, f in _fields(model).items() if f is not model._meta.auto_field}
    places = ", ".join(["%s"] * len(fields))
    sql = f"INSERT INTO {model._meta.db_table} ({_list(tuple(fields))}) VALUES ({places})"
    return sql, list(fields.values())


@cache
def _update(model: type[Model], names: tuple[str, ...]) -> str:
    assignments = ", ".join(f'"{name}" = %s' for name in names)
    return f"UPDATE {model._meta.db_table} SET {assignments} WHERE id = %s"


def _list(names: tuple[str, ...]) -> str:
    return ", ".join(f'"{name}"' for name in names)
