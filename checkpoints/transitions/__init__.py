"""Every change to a run: one named function each, in one transaction, under the run's lock.

The agent:  work (start, checkpoint, heartbeat, stop, complete), ledger (effects), claim
People:     approval (approve), decisions (reject, revoke, stop, reopen)
Runhold:    sweep, reminders, policies
Operators:  prune, restore
Shared:     change (the lock and the commit), calls (repeats), states (the state diagram's arrows)
"""
