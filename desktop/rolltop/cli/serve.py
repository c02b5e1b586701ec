"""`rolltop serve`"""

import argparse

from rolltop.cli.options import add_model_flags, add_permission_flags, load_settings
from rolltop.cli.parts import Parts


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "An editor starts it, and speaks the Agent Client Protocol on its stdin and stdout."
    add_permission_flags(parser)
    add_model_flags(parser)


async def run(arguments: argparse.Namespace, parts: Parts) -> int:
    from acp import run_agent

    from rolltop.cli.acp.agent import EditorAgent
    from rolltop.cli.stdio import until_told_to_end

    load_settings(parts)
    agent = EditorAgent(parts.desk(attended=True))
    try:
        await until_told_to_end(run_agent(agent))  # type: ignore[arg-type]  # the SDK finds the methods that it has
    finally:
        await agent.aclose()
    return 0
