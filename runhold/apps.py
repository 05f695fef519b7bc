from importlib import import_module

from django.apps import AppConfig


class RunholdConfig(AppConfig):
    name = "runhold"

    def ready(self) -> None:
        import_module("runhold.celery")
