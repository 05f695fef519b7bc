from django.apps import AppConfig
from django.db.models.signals import post_save


class NotificationsConfig(AppConfig):
    name = "notifications"
    verbose_name = "Alerts"

    def ready(self) -> None:
        from checkpoints.common.signals import clock_set_back, outbox_filled
        from checkpoints.history import installation
        from checkpoints.models import Token
        from notifications.delivery import clock_steps, no_approver, wake_up
        from notifications.models import end_subscriptions

        post_save.connect(end_subscriptions, Token)
        outbox_filled.connect(wake_up.wake_workers)
        clock_set_back.connect(clock_steps.move_timers)
        settings = ["name", "kind", "agent", "events", "tell_outcome", "wording", "enabled"]
        installation.watch(self.get_model("Channel"), "channel", settings, ["target", "secret"])
        installation.recorded.connect(no_approver.after_a_change)
