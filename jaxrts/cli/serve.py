"""`jaxrts serve`."""

from typing import Annotated

from jaxrts.cli import options, output
from jaxrts.cli.options import option
from jaxrts.interop import server


def command(
    agent: options.Agent,
    host: Annotated[str, option("ADDRESS", "Anyone who can reach it can play.")] = server.LOOPBACK,
    port: Annotated[int, option("N", "0 takes any free one.")] = server.PORT,
    seed: options.Seed = 0,
    engine: options.Engine = options.ENGINE,
    as_json: options.Json = False,
) -> None:
    """Let the Java engine's SocketAI play an agent, until Ctrl-C."""
    with server.Server(agent, host, port, seed=seed, engine=engine.value) as listening:
        where = {"host": host, "port": listening.port}
        output.show(where, f"Listening on {host}, port {listening.port}", as_json)
        listening.serve_forever()
