"""The floor: a view that makes one ORM INSERT of the body."""

from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt

from benchmarks.speed.floor.models import Body
from runhold import urls


@csrf_exempt
def floor(request: HttpRequest) -> HttpResponse:
    Body.objects.create(text=request.body.decode())
    return HttpResponse("{}", "application/json", 201)


urlpatterns = [path("api/floor", floor), *urls.urlpatterns]
