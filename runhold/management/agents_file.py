"""The TOML file that `runhold apply` reads."""

import tomllib
from decimal import Decimal
from difflib import get_close_matches
from pathlib import Path

from django.core.management import CommandError
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from checkpoints.common import text


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, str_strip_whitespace=True)


class RuleTable(Table):
    effect: str
    group: str
    argument: str = ""
    above: Decimal | None = Field(default=None, strict=False)
    quorum: int = 1


class AgentTable(Table):
    """None: the file does not say, and the agent keeps what it has."""

    owner: str | None = None
    approvers: list[str] | None = None
    approver_groups: list[str] | None = None
    quorum: int | None = None
    gates: list[str] | None = None
    idle_timeout: int | None = None
    progress_timeout: int | None = None
    approval_ttl: int | None = None
    remind_after: int | None = None
    escalate_after: int | None = None
    escalate_group: str | None = None
    rules: list[RuleTable] | None = None


class File(Table):
    agents: dict[str, AgentTable]


def read(path: Path) -> dict[str, AgentTable]:
    try:
        document = tomllib.loads(text.decoded(path.read_bytes()), parse_float=Decimal)
        return File.model_validate(document).agents
    except OSError as error:
        raise CommandError(f"{path} cannot be read: {error.strerror}.") from None
    except tomllib.TOMLDecodeError as error:
        raise CommandError(f"{path} is not TOML: {error}.") from None
    except ValidationError as error:
        raise CommandError("\n".join(map(_explain, error.errors()))) from None


def _explain(error: ErrorDetails) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] != "extra_forbidden":
        return f"{key}: {error['msg']}."
    tables: dict[int, type[Table]] = {1: File, 3: AgentTable}
    known = list(tables.get(len(error["loc"]), RuleTable).model_fields)
    meant = get_close_matches(str(error["loc"][-1]), known, 1) or known
    return f"{key} is unknown. Use {', '.join(meant)}."
