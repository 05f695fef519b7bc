from importlib import import_module

from django.apps import AppConfig


class RunholdConfig(AppConfig):
    name = "runhold"

    def ready(self) -> None:
        from django_otp.plugins.otp_totp.models import TOTPDevice

        from checkpoints.history import installation

        import_module("runhold.celery")
        installation.watch(TOTPDevice, "authenticator", ["confirmed"])
