from importlib import import_module

from django.apps import AppConfig


class RunholdConfig(AppConfig):
    name = "runhold"

    def ready(self) -> None:
        from django.contrib.auth import user_logged_in
        from django.contrib.auth.models import User
        from django.db.models.signals import post_save

        from checkpoints.history import installation
        from runhold.accounts import sessions
        from runhold.models import Authenticator, GroupMapping, Identity

        import_module("runhold.celery")
        installation.watch(Authenticator, "authenticator", ["confirmed"])
        installation.watch(Identity, "identity", ["person", "issuer", "subject"])
        installation.watch(GroupMapping, "mapping", ["group", "claimed"])
        post_save.connect(sessions.end_if_deactivated, User)
        user_logged_in.connect(sessions.note_sign_in)
