"""Plain SQL for the statements that every write makes.

The ORM compiles each query anew, and that was most of a checkpoint's cost. These statements are
built once from the models' own fields, and values pass through the fields' own conversions, so
they read and store exactly what the ORM would.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Field, Model

from checkpoints.common import clock

Row = TypeVar("Row", bound=Model)
Statement = tuple[str, list[Any]]

# Up to this many writes go to PostgreSQL as one statement, and so in one round trip.
MOST_COMBINED = 6


def select_one(model: type[Row], *, lock: bool = False, **equal: object) -> Row | None:
    return _fetch(model, _select(model, tuple(equal), lock), _prepared(model, equal))


def lock_one(model: type[Row], **equal: object) -> tuple[Row, datetime] | None:
    """Lock a row, and read the clock once the lock is won, in one round trip."""
    sql, values = _select(model, tuple(equal), True), _prepared(model, equal)
    if not clock.is_remote():
        row = _fetch(model, sql, values)
        return (row, clock.now()) if row else None
    # Beside the columns, the clock would be read before the wait for the lock.
    found = _first(f"SELECT locked.*, {clock.SQL} FROM ({sql}) AS locked", values)
    return (_instance(model, found[:-1]), clock.accept(found[-1])) if found else None


def select_where(model: type[Row], condition: str, values: Sequence[object]) -> Row | None:
    """`condition` is SQL written by us, never by a caller."""
    return _fetch(model, f"{_select(model, (), False)} WHERE {condition}", values)


def insert(row: Model) -> Statement:
    """An automatic primary key is not read back."""
    sql, names = _insert(type(row))
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return sql, _prepared(type(row), {name: getattr(row, name) for name in names})


def update(row: Model, columns: dict[str, object]) -> Statement:
    return _update(type(row), tuple(columns)), _prepared(type(row), {**columns, "id": row.pk})


def write(statements: Sequence[Statement]) -> None:
    """Run statements that do not depend on each other. Those that are alike keep their order."""
    connection = connections[DEFAULT_DB_ALIAS]
    alike: dict[str, list[list[Any]]] = defaultdict(list)
    for sql, values in statements:
        alike[sql].append(values)
    with connection.wrap_database_errors, _cursor(connection) as cursor:
        if connection.vendor == "postgresql" and 1 < len(alike) == len(statements) <= MOST_COMBINED:
            *first, last = alike
            steps = ", ".join(f"step{n} AS ({sql})" for n, sql in enumerate(first))
            cursor.execute(f"WITH {steps} {last}", [v for _, values in statements for v in values])
        else:
            for sql, rows in alike.items():
                cursor.executemany(sql, rows)


def _cursor(connection: Any) -> Any:
    if connection.vendor != "postgresql":
        return connection.cursor()
    from psycopg import Cursor

    # Django's cursor fills values in on the client, so the server would plan each call anew.
    connection.close_if_health_check_failed()
    connection.ensure_connection()
    connection.validate_no_broken_transaction()
    return Cursor(connection.connection)


def _fetch(model: type[Row], sql: str, values: Sequence[Any]) -> Row | None:
    found = _first(sql, values)
    return _instance(model, found) if found else None


def _first(sql: str, values: Sequence[Any]) -> Sequence[Any] | None:
    connection = connections[DEFAULT_DB_ALIAS]
    with connection.wrap_database_errors, _cursor(connection) as cursor:
        cursor.execute(sql, values)
        found: Sequence[Any] | None = cursor.fetchone()
    return found


def _instance(model: type[Row], found: Sequence[Any]) -> Row:
    row, connection = list(found), connections[DEFAULT_DB_ALIAS]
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
def _insert(model: type[Model]) -> tuple[str, list[str]]:
    fields = {name: f for name, f in _fields(model).items() if f is not model._meta.auto_field}
    places = ", ".join(["%s"] * len(fields))
    sql = f"INSERT INTO {model._meta.db_table} ({_list(tuple(fields))}) VALUES ({places})"
    return sql, list(fields)


@cache
def _update(model: type[Model], names: tuple[str, ...]) -> str:
    assignments = ", ".join(f'"{name}" = %s' for name in names)
    return f"UPDATE {model._meta.db_table} SET {assignments} WHERE id = %s"


def _list(names: tuple[str, ...]) -> str:
    return ", ".join(f'"{name}"' for name in names)
