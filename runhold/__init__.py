"""The site: settings, URLs, the Celery app, the commands and `serve`."""

__version__ = "0.2.0"
