from django.apps import AppConfig


class NotificationsConfig(AppConfig):
    name = "notifications"
    verbose_name = "Alerts"

    def ready(self) -> None:
        from checkpoints.history import installation
        from checkpoints.signals import outbox_filled
        from notifications import doorbell

        outbox_filled.connect(doorbell.ring)
        settings = ["name", "kind", "agent", "events", "tell_outcome", "wording", "enabled"]
        installation.watch(self.get_model("Channel"), "channel", settings, ["target", "secret"])
