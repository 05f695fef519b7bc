"""Django's settings, from the environment. docs/reference/settings.md lists every variable."""

from datetime import timedelta
from pathlib import Path
from urllib.parse import unquote

import django_stubs_ext

from runhold import config

# Lets `ModelAdmin[Run]` and its kin be written as types.
django_stubs_ext.monkeypatch()

BASE_DIR = Path(__file__).resolve().parent.parent
DEBUG = False

# Runhold

_base = config.base_url()
RUNHOLD_BASE_URL = _base.geturl()
RUNHOLD_ORIGIN = f"{_base.scheme}://{_base.netloc}"
RUNHOLD_DATA_DIR = config.data_dir()
RUNHOLD_MAX_BODY = config.number("RUNHOLD_MAX_BODY", 5 * 1024 * 1024, least=1024)
RUNHOLD_ALLOW_PRIVATE = config.networks("RUNHOLD_ALLOW_PRIVATE")
RUNHOLD_PROXY_URL = config.web_address("RUNHOLD_PROXY_URL", "http://proxy.example.com:3128")
_slack = "https://slack.com/api"
RUNHOLD_SLACK_API_URL = (config.web_address("RUNHOLD_SLACK_API_URL", _slack) or _slack).rstrip("/")
RUNHOLD_WEB_WORKERS = config.web_workers()
RUNHOLD_WEB_THREADS = config.number("RUNHOLD_WEB_THREADS", 4)
RUNHOLD_RATE_LIMIT = config.number("RUNHOLD_RATE_LIMIT", 500)
RUNHOLD_METRICS_TOKEN = config.text("RUNHOLD_METRICS_TOKEN")
RUNHOLD_PING_URL = config.ping_url()
RUNHOLD_REQUIRE_OTP = config.flag("RUNHOLD_REQUIRE_OTP")
RUNHOLD_RECENT_SIGN_IN = config.number("RUNHOLD_RECENT_SIGN_IN", 0, least=0)
RUNHOLD_OIDC_ISSUER = config.issuer()
RUNHOLD_OIDC_CLIENT_ID = config.text("RUNHOLD_OIDC_CLIENT_ID")
RUNHOLD_OIDC_CLIENT_SECRET = config.text("RUNHOLD_OIDC_CLIENT_SECRET")
RUNHOLD_OIDC_GROUPS_CLAIM = config.text("RUNHOLD_OIDC_GROUPS_CLAIM", "groups")
RUNHOLD_PASSWORDS = not config.flag("RUNHOLD_OIDC_ONLY")
REDIS_URL = config.redis_url()

# The site

INSTALLED_APPS = [
    "checkpoints",
    "notifications",
    "runhold.admin_apps.DeskConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_otp",
    "django_otp.plugins.otp_totp",
    "ninja",
    # Last, so that its admin pages can replace the stock ones.
    "runhold",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "runhold.middleware.content_security_policy",
    "runhold.middleware.echo_request_id",
    "runhold.middleware.Gate",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_otp.middleware.OTPMiddleware",
    "runhold.middleware.name_the_actor",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "runhold.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
DATABASES = {"default": config.database(RUNHOLD_DATA_DIR)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

TIME_ZONE = config.time_zone()
USE_I18N = False
FORMAT_MODULE_PATH = "runhold.formats"

FORCE_SCRIPT_NAME = _base.path or None
STATIC_URL = f"{_base.path}/static/"
# Static files are served from the installed packages, so there is nothing to collect.
WHITENOISE_USE_FINDERS = True

DATA_UPLOAD_MAX_MEMORY_SIZE = RUNHOLD_MAX_BODY
# The review form has a few fields for each effect.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 50_000

# Security

SECRET_KEY = config.secret_key(RUNHOLD_DATA_DIR)
SECRET_KEY_FALLBACKS = config.old_secret_keys()

_host = _base.netloc.removesuffix(f":{_base.port}")
ALLOWED_HOSTS = [_host, "localhost", "127.0.0.1", "[::1]", *config.words("RUNHOLD_ALLOWED_HOSTS")]
CSRF_TRUSTED_ORIGINS = [RUNHOLD_ORIGIN]

# Named, because browsers share cookies between the ports of one host.
SESSION_COOKIE_NAME, CSRF_COOKIE_NAME = "runhold_session", "runhold_csrf"
SESSION_COOKIE_PATH = CSRF_COOKIE_PATH = f"{_base.path}/"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _base.scheme == "https"
if _base.scheme == "https":
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT, SECURE_SSL_HOST = True, _base.netloc
    SECURE_HSTS_SECONDS = 180 * 24 * 3600
# HSTS for subdomains, and its preloading, are for the domain's owner to choose.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
CSRF_FAILURE_VIEW = "runhold.errors.csrf_failure"
LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"
SESSION_COOKIE_AGE = 12 * 3600

# Accounts

AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "runhold.accounts.passwords.UnlessSwitchedOff",
    "django.contrib.auth.backends.ModelBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
PASSWORD_RESET_TIMEOUT = 3600
OTP_TOTP_ISSUER = "Runhold"

AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_LOCKOUT_TEMPLATE = "locked_out.html"
AXES_ENABLE_ADMIN = False
# By username alone. Behind a proxy everyone has one address, and a guesser can have many.
AXES_LOCKOUT_PARAMETERS = ["username"]
SILENCED_SYSTEM_CHECKS += ["axes.W006"]

# Mail

DEFAULT_FROM_EMAIL = config.mail_sender()
EMAIL_TIMEOUT = 15
EMAIL_BACKEND = "django.core.mail.backends.console.EmailBackend"
EMAIL_HOST = ""
if _mail := config.mail_server():
    EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    EMAIL_HOST = str(_mail.hostname)
    EMAIL_PORT = _mail.port or config.MAIL_PORTS[_mail.scheme]
    EMAIL_HOST_USER = unquote(_mail.username or "")
    EMAIL_HOST_PASSWORD = unquote(_mail.password or "")
    EMAIL_USE_TLS, EMAIL_USE_SSL = _mail.scheme == "smtp+tls", _mail.scheme == "smtp+ssl"

# Logs

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"()": "runhold.logs.Formatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "checkpoints": {"level": "INFO"},
        "django": {"handlers": [], "level": "WARNING"},
        # A 409 is the gate at work, not a fault.
        "django.request": {"level": "ERROR"},
    },
}
