from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

from checkpoints.api.assembly import build_api
from checkpoints.hook.door import hook
from notifications.api import router as subscriptions
from runhold import health, metrics

urlpatterns = [
    path("api/v1/", build_api(subscriptions).urls),
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", include("runhold.accounts.urls")),
    path("admin/", admin.site.urls),
    path("hooks/<secret>", hook),
    # Many tools add a slash, and a redirect would lose the POST.
    path("hooks/<secret>/", hook),
    path("healthz", health.healthz),
    path("readyz", health.readyz),
    path("metrics", metrics.metrics),
]

handler400 = "runhold.errors.bad_request"
handler403 = "runhold.errors.forbidden"
handler404 = "runhold.errors.not_found"
handler500 = "runhold.errors.server_error"
