"""The database's own trigram index, over which any part of a word can be found."""

import logging
from typing import Any

from django.db import DatabaseError, migrations, transaction

SQLITE = [
    """CREATE VIRTUAL TABLE checkpoints_search USING fts5(
        words, content=checkpoints_searchentry, content_rowid=id, tokenize=trigram, columnsize=0)""",
    """CREATE TRIGGER checkpoints_search_add AFTER INSERT ON checkpoints_searchentry BEGIN
        INSERT INTO checkpoints_search (rowid, words) VALUES (new.id, new.words); END""",
    """CREATE TRIGGER checkpoints_search_remove AFTER DELETE ON checkpoints_searchentry BEGIN
        INSERT INTO checkpoints_search (checkpoints_search, rowid, words)
        VALUES ('delete', old.id, old.words); END""",
]
POSTGRESQL = [
    "CREATE EXTENSION IF NOT EXISTS pg_trgm",
    "CREATE INDEX checkpoints_search ON checkpoints_searchentry USING gin (words gin_trgm_ops)",
]


def add_index(apps: object, schema_editor: Any) -> None:
    if schema_editor.connection.vendor == "sqlite":
        for statement in SQLITE:
            schema_editor.execute(statement)
        return
    try:
        with transaction.atomic():
            for statement in POSTGRESQL:
                schema_editor.execute(statement)
    except DatabaseError as error:
        # Search is right without it, and an upgrade must not fail for want of speed.
        cure = "; ".join(POSTGRESQL)
        logging.warning("Search has no index (%s). As a database owner, run: %s", error, cure)


class Migration(migrations.Migration):
    dependencies = [("checkpoints", "0006_chunks_labels_and_search")]
    operations = [migrations.RunPython(add_index)]
