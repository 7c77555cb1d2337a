import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

from jaxrts import InputError
from jaxrts.experiments import load_policy, save_policy
from jaxrts.games.microrts.gridnet import encoder_decoder

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.mark.parametrize(("name", "layout"), [("small", "terrain"), ("large", "terrain_fog_both")])
def test_a_checkpoint_gives_pytorchs_logits(name, layout, tmp_path, caplog):
    agent, recorded = load_policy(FIXTURES / f"{name}.pt"), np.load(FIXTURES / f"{name}.npz")
    assert ("always 1" in caplog.text) == ("fog" in layout)
    save_policy(tmp_path / "policy.npz", agent)
    for own in (agent, load_policy(tmp_path / "policy.npz")):
        logits = own.function(own.params, recorded["seen"])
        assert own.layout == layout
        np.testing.assert_allclose(logits[0, :, ::26], recorded["logits"], rtol=1e-4, atol=1e-4)


@pytest.mark.slow
def test_a_checkpoint_plays_a_match_on_a_board_of_any_size(command):
    options = "--map", "NoWhereToRun9x8", "--games", 2, "--max-cycles", 30, "--json"
    status, out, _ = command("match", FIXTURES / "small.pt", "biased", *options)
    assert status == 0 and json.loads(out)["draws"] == 2


def test_a_network_of_29_planes_can_be_read_as_one_for_fog():
    assert encoder_decoder(load_policy(FIXTURES / "small.pt").params, fog=True).layout == "fog"


@pytest.mark.parametrize(
    ("member", "change", "message"),
    [
        ("data.pkl", lambda _: pickle.dumps(print), "it names 'builtins.print'"),
        ("data.pkl", lambda _: pickle.dumps({"epoch": 3}), "more than named tensors"),
        ("data.pkl", lambda old: old.replace(b"actor.2", b"actor.3"), "not the network of"),
        ("data.pkl", lambda old: old[:-9], "damaged"),
        ("data/1", lambda old: old[:-4], "damaged"),
        ("data/1", lambda old: b"\xff" * len(old), "not finite"),
        ("byteorder", lambda _: b"big", "big-endian"),
    ],
)
def test_other_contents_are_refused(member, change, message, tmp_path):
    with (
        zipfile.ZipFile(FIXTURES / "small.pt") as old,
        zipfile.ZipFile(tmp_path / "agent.pt", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, (change if name == f"small/{member}" else bytes)(old.read(name)))
    with pytest.raises(InputError, match=rf"agent\.pt: .*{message}"):
        load_policy(tmp_path / "agent.pt")


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ((FIXTURES / "small.pt").read_bytes()[:5000], "damaged"),
        (pickle.dumps(0, protocol=2), "PyTorch 1.6 or later"),
    ],
    ids=["truncated", "older"],
)
def test_other_files_are_refused(contents, message, tmp_path):
    (tmp_path / "agent.pt").write_bytes(contents)
    with pytest.raises(InputError, match=message):
        load_policy(tmp_path / "agent.pt")
