import threading
from concurrent.futures import ThreadPoolExecutor

from django.db import connection


def at_once(*actions):
    """Run each action on a thread and a connection of its own, from one starting line."""
    line = threading.Barrier(len(actions))

    def run(action):
        try:
            connection.ensure_connection()
            line.wait()
            return action()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(actions)) as threads:
        return list(threads.map(run, actions))
