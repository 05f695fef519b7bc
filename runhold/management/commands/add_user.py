import getpass
import os
import sys
from typing import Any

from django.contrib.auth.models import Group, User
from django.contrib.auth.password_validation import validate_password
from django.core.management import CommandError, CommandParser

from runhold.management.base import InstalledCommand, all_or_nothing


class Command(InstalledCommand):
    help = (
        "Add a person who can sign in and review. The password is RUNHOLD_PASSWORD, or asked for."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")
        parser.add_argument("--name", required=True, help="the name that decisions will carry")
        parser.add_argument("--email", required=True)
        parser.add_argument("--group", action="append", default=[], help="made if it is missing")
        parser.add_argument("--admin", action="store_true", help="gives no right to approve")

    def handle(self, *args: Any, **options: Any) -> None:
        first_name, _, last_name = " ".join(options["name"].split()).partition(" ")
        if not (first_name and options["email"].strip()):
            raise CommandError("--name and --email must not be blank.")
        user = User(
            username=options["username"].strip(),
            first_name=first_name,
            last_name=last_name,
            email=options["email"].strip(),
            is_staff=True,
            is_superuser=options["admin"],
        )
        password = os.environ.get("RUNHOLD_PASSWORD") or _ask_for_password()
        user.set_password(password)
        with all_or_nothing():
            user.full_clean()
            validate_password(password, user)
            user.save()
            for name in options["group"]:
                Group(name=name.strip()).clean_fields()
                user.groups.add(Group.objects.get_or_create(name=name.strip())[0])
        self.stdout.write(f"Added {user.get_full_name()} ({user.username}).")


def _ask_for_password() -> str:
    if not sys.stdin.isatty():
        raise CommandError("There is no terminal to ask for a password on. Set RUNHOLD_PASSWORD.")
    password = getpass.getpass("Password: ")
    if not password or password != getpass.getpass("Again: "):
        raise CommandError("The passwords are blank or differ. Nobody was added.")
    return password
