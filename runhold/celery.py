"""The Celery app. It runs the sweep and sends the alerts. What is owed is kept in the database."""

from celery import Celery

from runhold import config

# Here too, for a program that loads this app without the `runhold` command.
config.forget_strays()

app = Celery("runhold")
app.conf.update(
    task_default_queue="runhold",
    task_ignore_result=True,
    # No task has `expires`, which would set one machine's clock against another's.
    beat_schedule={
        "sweep": {"task": "sweep", "schedule": 1.0},
        "index": {"task": "index", "schedule": 2.0},
    },
    beat_scheduler="runhold.beat:Scheduler",
    # A task that cannot be published is made up for by the next sweep.
    task_publish_retry=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
    # With a prefetch limit, a polled broker hands over a few tasks a second.
    worker_prefetch_multiplier=0,
    # Without this, Celery closes the database connection around every task.
    CELERY_DB_REUSE_MAX=1000,
)

if config.ping_url():
    app.conf.beat_schedule["ping"] = {"task": "ping", "schedule": 5.0}

if redis_url := config.redis_url():
    app.conf.update(
        broker_url=redis_url,
        broker_transport="runhold.redis_broker:Transport",
        broker_transport_options={"socket_timeout": 5, "socket_connect_timeout": 2},
    )
else:
    folder = config.data_dir() / "broker"
    folder.mkdir(exist_ok=True)
    app.conf.update(
        broker_url="filesystem://localhost",
        broker_transport="runhold.broker:Transport",
        broker_transport_options={
            "data_folder_in": str(folder),
            "data_folder_out": str(folder),
            "polling_interval": 0.05,
        },
    )

# Celery's current app is kept per thread, and the web server has many.
app.set_default()
