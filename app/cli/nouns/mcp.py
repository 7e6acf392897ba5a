"""Serve the agent tools over MCP, on stdin and stdout."""

import argparse

from app.cli.commands import Console, Options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(handler=mcp)


def mcp(options: Options, console: Console) -> None:
    from engine.agent.mcp_server import serve

    serve(console.api)
