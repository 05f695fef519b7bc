from notifications.admin import channels, deliveries

__all__ = ["channels", "deliveries"]
