from django.apps import AppConfig


class NotificationsConfig(AppConfig):
    name = "notifications"
    verbose_name = "Alerts"

    def ready(self) -> None:
        from checkpoints.signals import outbox_filled
        from notifications import doorbell

        outbox_filled.connect(doorbell.ring)
