"""`jaxrts serve`."""

import sys
from typing import Annotated

import typer

from jaxrts.cli import options, output
from jaxrts.cli.options import option
from jaxrts.errors import InputError
from jaxrts.interop import packed, server

ObeyBudget = Annotated[
    bool,
    typer.Option(
        "--obey-budget", help="A search takes the time and iterations that the engine announces."
    ),
]
MapsToCompile = Annotated[
    list[str] | None,
    typer.Option(
        "--map",
        metavar="NAME|FILE",
        show_default=False,
        help="A map to compile for before any clock runs. Repeat it for several sizes.",
    ),
]


def command(
    agent: options.Agent,
    host: Annotated[str, option("ADDRESS", "Anyone who can reach it can play.")] = server.LOOPBACK,
    port: Annotated[int, option("N", "0 takes any free one.")] = server.PORT,
    connect: Annotated[
        str | None, option("HOST:PORT", "Do not listen: join a launcher in SERVER mode.")
    ] = None,
    games: Annotated[int | None, option("N", "With --connect, how many; by default 1.")] = None,
    obey_budget: ObeyBudget = False,
    maps: MapsToCompile = None,
    seed: options.Seed = 0,
    engine: options.Engine = options.ENGINE,
    as_json: options.Json = False,
    packed_class: Annotated[str | None, typer.Option("--packed", hidden=True)] = None,
) -> None:
    """Let the Java engine's SocketAI play an agent, until Ctrl-C."""
    if packed_class is not None:  # Packed jars give this, with themselves as the agent.
        with packed.unpacked_server(agent, packed_class) as listening:
            return _serve(listening, server.LOOPBACK, as_json=True)
    if connect is None:
        if games is not None:
            raise InputError("--games needs --connect: otherwise the engine decides how many")
        with server.Server(
            agent,
            host,
            port,
            seed=seed,
            engine=engine.value,
            obey_budget=obey_budget,
            maps=maps or (),
        ) as listening:
            return _serve(listening, host, as_json)
    if (host, port, maps or None) != (server.LOOPBACK, server.PORT, None):
        raise InputError("--host, --port and --map are for listening, and --connect does not")
    warnings: list[str] = []

    def warn_once(text: str) -> None:
        if text not in warnings:
            warnings.append(text)
            print(text, file=sys.stderr, flush=True)

    winners = server.connect(
        agent,
        connect,
        1 if games is None else games,
        seed=seed,
        log=warn_once,
        engine=engine.value,
        obey_budget=obey_budget,
        progress=True,
    )
    zero, one, draws = map(winners.count, (0, 1, -1))
    text = f"Player 0 won {zero}, player 1 won {one}, and {draws} drawn"
    return output.show({"winners": winners, "warnings": warnings}, text, as_json)


def _serve(listening: server.Server, host: str, as_json: bool) -> None:
    where = {"host": host, "port": listening.port}
    output.show(where, f"Listening on {host}, port {listening.port}", as_json)
    listening.serve_forever()
