from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib.auth.models import Group, User
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.core.management import BaseCommand, CommandError
from django.db import transaction

from checkpoints.history.installation import actor
from runhold import startup


class InstalledCommand(BaseCommand):
    """A command that prepares the database first, unless it overrides `prepare`."""

    requires_system_checks = []
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath"),
        *("--traceback", "--no-color", "--force-color"),
    }

    def execute(self, *args: Any, **options: Any) -> Any:
        before = actor.set("command")
        try:
            self.prepare()
            return super().execute(*args, **options)
        finally:
            actor.reset(before)

    def prepare(self) -> None:
        startup.prepare()


@contextmanager
def all_or_nothing() -> Iterator[None]:
    """One transaction, whose validation errors are told in the command's own words."""
    try:
        with transaction.atomic():
            yield
    except ValidationError as error:
        by_field = getattr(error, "message_dict", {NON_FIELD_ERRORS: error.messages})
        lines = [
            ("" if field == NON_FIELD_ERRORS else f"{field.replace('_', '-')}: ") + " ".join(why)
            for field, why in by_field.items()
        ]
        raise CommandError("\n".join(lines)) from None


def person(username: str) -> User:
    try:
        return User.objects.get(username=username.strip())
    except User.DoesNotExist:
        cure = "Add them with `runhold add_user`."
        raise CommandError(f"Nobody has the username {username!r}. {cure}") from None


def group(name: str) -> Group:
    try:
        return Group.objects.get(name=name.strip())
    except Group.DoesNotExist:
        cure = "`runhold add_user --group` makes one, and so does the admin."
        raise CommandError(f"There is no group {name!r}. {cure}") from None
