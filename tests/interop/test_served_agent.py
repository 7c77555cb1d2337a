import socket

import jax
import numpy as np
import pytest

from jaxrts import game_keys
from jaxrts.games.microrts import Kind, MicroRTS, RuleAgent, decode_orders, load_map, parse_map
from jaxrts.interop import Server
from jaxrts.interop.budgets import Budget
from jaxrts.interop.served_agent import ServedAgent
from tests.interop.test_sockets import TABLE, state

NARROW = state().replace('"width": 8', '"width": 5').replace("0" * 64, "0" * 40)
TRAINER = RuleAgent(lambda _, view: [view.produce(view.own(), Kind.WORKER)], 0)


def first_decision(agent, before="", **options):
    """What JAX traced or compiled for the first decision on a 5×8 board, and the server's log."""
    log, work = [], []

    def note(event, *_, **__):
        work.extend([event] * ("/compile/" in event))

    jax.clear_caches()
    with (
        Server(agent, port=0, log=log.append, **options).in_background() as listening,
        socket.create_connection(listening.server_address) as client,
        client.makefile() as replies,
    ):
        client.sendall(f"budget 100 -1\n{TABLE}\n{before}".encode())
        for _ in range(3 + bool(before)):
            replies.readline()
        jax.monitoring.register_event_duration_secs_listener(note)
        client.sendall(f"getAction 0\n{NARROW}\n".encode())
        reply = replies.readline()
        jax.monitoring.unregister_event_duration_listener(note)
    assert '"unitID": 7' in reply
    return work, log


@pytest.mark.parametrize("agent", ["light_rush", "biased", "mcts", "monte_carlo"])
def test_the_kernels_agents_are_ready_for_any_board(agent):
    assert first_decision(agent, engine="kernel", obey_budget=True)[0] == []


@pytest.mark.slow
def test_other_agents_are_ready_for_a_board_that_they_were_told_of(monkeypatch):
    monkeypatch.setattr(Budget, "is_exceeded_by", lambda *_: True)
    work, log = first_decision(TRAINER)
    assert work and "give the map with --map" in log[0]
    assert first_decision(TRAINER, maps=parse_map("B0 . . . B1\n" + ". . . . .\n" * 7)) == ([], [])
    assert first_decision(TRAINER, f"preGameAnalysis 0\n{NARROW}\n") == ([], [])


@pytest.mark.parametrize("agent", ["light_rush", "random"])
def test_a_served_agent_decides_as_its_policy_does(agent):
    served, game = ServedAgent(agent, 0, 0, "kernel", False, ()), MicroRTS(engine="kernel")
    start = jax.device_get(game.start(load_map("FourBasesWorkers8x8")))
    for player, key in enumerate(game_keys(3, np.arange(2))):
        orders = decode_orders(start, served.act(game, Budget(), start, player, key))
        assert orders and orders == decode_orders(
            start, served.policy.act(game, start, player, key)
        )
