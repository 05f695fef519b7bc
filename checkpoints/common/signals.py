from django.dispatch import Signal

# Sent when the outbox may hold work. Only a hint: the event rows are the truth.
outbox_filled = Signal()

# Sent with `now` and `step`, in the transaction that deals with a step back of the clock.
clock_set_back = Signal()
