"""The site: settings, URLs, the Celery app, the commands and `serve`."""

__version__ = "0.1.0"
