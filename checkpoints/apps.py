from django.apps import AppConfig
from django.db.models.signals import post_migrate


class CheckpointsConfig(AppConfig):
    name = "checkpoints"
    verbose_name = "Register"

    def ready(self) -> None:
        from checkpoints import receivers

        receivers.connect()
        post_migrate.connect(receivers.ensure_auditors, self)
