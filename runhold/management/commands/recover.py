from typing import Any

from axes.utils import reset as unlock
from django.core.management import CommandError, CommandParser

from checkpoints.history import installation
from runhold.accounts import recovery_link, two_step
from runhold.management.base import InstalledCommand, all_or_nothing, person


class Command(InstalledCommand):
    help = (
        "Let an administrator back in: unlock the account, remove its authenticator, "
        "and print a sign-in link that works once, within an hour."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")
        parser.add_argument("--admin", action="store_true", help="make them an administrator")

    def handle(self, *args: Any, **options: Any) -> None:
        account = person(options["username"])
        if not (options["admin"] or (account.is_superuser and account.is_active)):
            raise CommandError(f"{account} is no active administrator. --admin makes them one.")
        with all_or_nothing():
            account.is_active = account.is_staff = account.is_superuser = True
            account.save()
            two_step.remove(account)
            unlock(username=account.username)
            installation.record("recovery_link.added", name=account.username)
        self.stdout.write(recovery_link.url_for(account))
