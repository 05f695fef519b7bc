from django.dispatch import Signal

# Sent when the outbox may hold work. Only a hint: the event rows are the truth.
outbox_filled = Signal()
