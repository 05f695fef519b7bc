import io

from django.core.management import CommandError, call_command


def command(*arguments):
    """Run one of Runhold's commands in this process. Gives its exit status and all that it said."""
    output = io.StringIO()
    try:
        call_command(*map(str, arguments), stdout=output, stderr=output)
    except CommandError as error:
        return error.returncode, output.getvalue() + str(error)
    return 0, output.getvalue()
