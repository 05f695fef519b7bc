import asyncio

from langgraph.checkpoint.conformance import checkpointer_test, validate

from runhold_client import Runhold
from runhold_client.adapters.langgraph import RunholdSaver


@checkpointer_test(name="RunholdSaver")
async def saver():
    with Runhold().run(goal="Conform") as run:
        yield RunholdSaver(run)


report = asyncio.run(validate(saver))
report.print_report()
raise SystemExit(not report.passed_all_base())
