from django.urls import path

# Importing these adds their routes to the API.
from checkpoints.api import handoff, messages, reads, writes  # noqa: F401
from checkpoints.api.base import api

urlpatterns = [path("", api.urls)]
