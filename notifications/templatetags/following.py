from django import template
from django.contrib.auth.models import User

from checkpoints.models import Run
from notifications.models import Follower

register = template.Library()


@register.filter
def follows(person: User, run: Run) -> bool:
    return Follower.objects.filter(person=person, run=run).exists()
