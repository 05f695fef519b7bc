"""Every fixed limit. The request body's limit is a setting, RUNHOLD_MAX_BODY."""

NAME = 200
GOAL = 10_000
DETAIL = 10_000
NESTING = 100
MARKDOWN = 1024 * 1024

FORM_FIELDS = 1000
# Bytes of headers, for all the fields of a multipart body.
MULTIPART_HEADERS = 200_000
HOOK_FIELDS = 10_000
# Characters of a hook field's full name, `group__field`, and of all the full names in a message.
HOOK_NAME = 2000
HOOK_NAMES = 1_000_000

PLAN_STEPS = 10_000
EFFECTS = 10_000
CHECKPOINTS = 100_000

MIN_TIMEOUT = 1
MAX_TIMEOUT = 30 * 24 * 3600

PAGE = 200

QUESTIONS = 50
OPTIONS = 100
# Editable arguments, in all the proposals of one stop.
EDITABLE = 1000

LABELS = 20
LABEL_NAME = 100
BATCH = 100
