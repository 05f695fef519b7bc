"""Every change to a run: one named function each, in one transaction, under the run's lock.

The agent:  work (start, heartbeat, stop, complete), saving (checkpoints), ledger (effects),
            proposals, questions, claim
People:     approval (approve), decisions (reject, revoke, stop, reopen, reschedule)
Runhold:    sweep, reminders, policies, clock_steps
Operators:  prune, restore
Shared:     change (the lock and the commit), calls (repeats), states (the state diagram's arrows)
"""
