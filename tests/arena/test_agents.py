import codecs
import json

import numpy as np
import pytest

from jaxrts import InputError, Logits
from jaxrts.experiments import describe, load_policy, parse_agent, save_policy
from jaxrts.games.microrts import weights


@pytest.mark.parametrize(
    ("text", "canonical"),
    [
        ("random", "random"),
        (" Biased() ", "biased"),
        ("weights(1,1,5,5,1,5)", "biased"),
        ("weights(1,1,1,1,1,1)", "weights(1,1,1,1,1,1)"),
        ("WEIGHTS( 0, -0.0, 1.0, +1,\n 0.1, 1e-30, )", "weights(0,0,1,1,0.1,1e-30)"),
        ("weights([0, 0, 1, 1, 0, 1e30])", "weights(0,0,1,1,0,1e+30)"),
        ("mcts", "mcts(iterations=100)"),
        ("MCTS(50, epsilon_0=0.4, UCB=true)", "mcts(iterations=50, ucb=True)"),
        (
            "mcts(tree=biased, playout=weights(1,0,2,1,0,5), evaluation=(1,2,3), epsilon_g=0.1)",
            "mcts(iterations=100, playout=weights(1,0,2,1,0,5), tree=biased, epsilon_g=0.1, "
            "evaluation=[1,2,3])",
        ),
        ("mcts(seconds=0.1, trees=4)", "mcts(trees=4, seconds=0.1)"),
    ],
)
def test_an_agent_has_one_text(text, canonical):
    assert describe(parse_agent(text)) == canonical
    assert describe(parse_agent(canonical)) == canonical


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a known agent"),
        ("rush", "'rush' is not a known agent, nor is it a file: the agents are random, biased"),
        ("runs/missing.json", "'runs/missing.json' is not a known agent, nor is it a file"),
        ("heavy", "'heavy' is not a known agent"),
        ("rush(1)", "'rush' is not a known agent"),
        ("weights", "six weights"),
        ("weights(1,2,3)", "six weights"),
        ("weights(1,1,1,1,1,-1)", "a weight is -1"),
        ("weights(1,1,1,1,1,NaN)", "a weight is nan"),
        ("weights(1,1,1,1,1,1e999)", "a weight is inf"),
        ("weights(1,1,1,1,1,None)", "a weight is nan"),
        ("weights(1,1,1,1,1,biased)", "must be numbers"),
        (f"weights(1,1,1,1,1,{'9' * 400})", "must be numbers"),
        (f"weights({'[1,2],' * 6})", "not a population of 2"),
        ("weights(1,1,1,1,1,1", "not a well-formed call"),
        ("weights(1,1,1,1,1,\0)", "not a well-formed call"),
        ("weights(1,1,1,1,1,2**3)", "plain numbers"),
        ("weights(*[1,1,1,1,1,1])", "plain numbers"),
        ("weights(**biased)", "each keyword must be named"),
        ("biased().values", "one name or one call"),
        ("mcts(iterations=-1)", "iterations must be a whole number"),
        ("mcts(iteration=1)", "its options are iterations, playout"),
        ("mcts(evaluation=[1,2])", "three weights"),
        ("mcts(epsilon_0=[0,1])", "not a population of 2"),
        ("mcts(playout=3)", "playout must be a Policy"),
        ("mcts(playout=mcts)", "cannot play playouts"),
        ("biased(1)", "too many positional arguments"),
        ("biased(greed=1)", "unexpected keyword argument 'greed'"),
        (f"weights({'[' * 20}{']' * 20})", "nested more than 8 deep"),
        (f"weights({'-' * 4000}1)", "nested more than 8 deep|not a well-formed call"),
        (f"weights({'1,' * 500_000})", "longer than 1,000,000 characters"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_bad_agents_are_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_agent(text)


def test_nothing_is_evaluated(tmp_path):
    target = tmp_path / "made"
    with pytest.raises(InputError, match="'open' is not a known agent"):
        parse_agent(f"weights(open({str(target)!r}, 'w'))")
    assert not target.exists()


def test_a_saved_policy_keeps_every_bit(tmp_path):
    policy = weights(np.random.default_rng(0).lognormal(0, 10, 6))
    path = tmp_path / "weights(1).json"
    save_policy(path, policy)
    np.testing.assert_array_equal(parse_agent(str(path)).values, policy.values)


def test_a_name_comes_before_a_file_of_that_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_policy("random", parse_agent("biased"))
    assert [describe(parse_agent(text)) for text in ("random", "./random")] == ["random", "biased"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_format_1_reads_however_it_was_saved(tmp_path, encoding):
    text = '{\r\n "agent": "Weights(0, 0, 1, 1, 0, 1)",\r\n "note": "é", "jaxrts_policy": 1\r\n}'
    (tmp_path / "p").write_bytes(codecs.encode(text, encoding))
    assert load_policy(tmp_path / "p").values.tolist() == [0, 0, 1, 1, 0, 1]


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ([0, 0, 1, 1, 0, 1], "not a policy file"),
        ({"jaxrts_policy": 2, "agent": "biased"}, "format 2 is newer"),
        ({"jaxrts_policy": True, "agent": "biased"}, "jaxrts_policy must be a whole number"),
        ({"jaxrts_policy": 1}, "agent is missing"),
        ({"jaxrts_policy": 1, "agent": [0, 1]}, "agent must be text"),
        ({"jaxrts_policy": 1, "agent": "weights(0,0,-1,1,0,1)"}, "a weight is -1"),
        ({"jaxrts_policy": 1, "agent": "p.json"}, "not a known agent"),
        ({"jaxrts_policy": 1, "agent": "weights('p.json')"}, "cannot refer to another file"),
        ({"jaxrts_policy": 1, "agent": "biased", "note": "x" * 2**20}, "limit of 1 MiB"),
    ],
)
def test_bad_policy_files_are_named(tmp_path, monkeypatch, document, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=rf"^p\.json: .*{cause}"):
        parse_agent("p.json")


def test_what_has_no_text_is_not_saved(tmp_path):
    with pytest.raises(InputError, match="no text form"):
        save_policy(tmp_path / "p.json", Logits(lambda params, state, player: params))
    assert not list(tmp_path.iterdir())
    with pytest.raises(InputError, match="cannot write"):
        save_policy(tmp_path, parse_agent("biased"))
