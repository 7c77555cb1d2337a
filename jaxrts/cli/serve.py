"""`jaxrts serve`."""

from typing import Annotated

import typer

from jaxrts.cli import options, output
from jaxrts.interop import server


def command(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help=f"{options.AGENT_HELP}.")],
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Anyone who can reach it can play.")
    ] = server.LOOPBACK,
    port: Annotated[int, typer.Option(metavar="N", help="0 takes any free one.")] = server.PORT,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Let the Java engine's SocketAI play an agent, until Ctrl-C."""
    with server.Server(agent, host, port, seed=seed) as listening:
        where = {"host": host, "port": listening.port}
        output.show(where, f"Listening on {host}, port {listening.port}", as_json)
        listening.serve_forever()
