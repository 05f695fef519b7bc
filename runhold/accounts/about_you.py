"""The first administrator is made with no name or address, and is asked for them."""

from django import forms
from django.contrib import admin, messages
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from checkpoints.selectors import visibility


class AboutYouForm(forms.ModelForm[User]):
    first_name = forms.CharField(max_length=150)
    email = forms.EmailField(max_length=254)

    class Meta:
        model = User
        fields = ["first_name", "last_name", "email"]


def form_if_owed(person: User) -> AboutYouForm | None:
    is_known = person.get_full_name() and person.email
    return AboutYouForm(instance=person) if person.is_superuser and not is_known else None


@require_POST
def save(request: HttpRequest) -> HttpResponse:
    person = visibility.person_of(request)
    if not person.is_superuser:
        raise PermissionDenied
    form = AboutYouForm(request.POST, instance=User.objects.get(pk=person.pk))
    if not form.is_valid():
        context = admin.site.each_context(request) | {"title": "Who are you?", "about_you": form}
        return render(request, "admin/accounts/about_you.html", context)
    form.save()
    messages.success(request, "Your name and address are saved.")
    return redirect("admin:index")
