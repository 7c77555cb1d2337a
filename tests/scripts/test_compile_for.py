"""scripts/compile_for.py traces the accelerators' code, and counts a compiled program's parts."""

import re

import pytest

from jaxrts.games import microrts

PROGRAMS = "playout", "search", "scripted-turn"
HLO = """HloModule example

%fused (p: s32[4]) -> s32[4] {
  %p = s32[4]{0} parameter(0)
  ROOT %hidden = s32[4]{0} copy(%p)
}

%skip (a: s32[4]) -> s32[4] {
  ROOT %a = s32[4]{0} parameter(0)
}

%work (b: s32[4]) -> s32[4] {
  %b = s32[4]{0} parameter(0)
  ROOT %copy.1 = s32[4]{0} copy(%b)
}

%step (c: s32[4]) -> s32[4] {
  %c = s32[4]{0} parameter(0)
  %which = s32[] fusion(%c), kind=kLoop, calls=%fused
  ROOT %either = s32[4]{0} conditional(%which, %c, %c), branch_computations={%skip, %work}
}

ENTRY %main.1 (x: u8[2,3]) -> s32[4] {
  %x = u8[2,3]{1,0} parameter(0)
  %pair = (s32[4]{0}, /*index=1*/pred[5]{0}) fusion(%x), kind=kLoop, calls=%fused
  %first = s32[4]{0} get-tuple-element(%pair), index=0
  %open = s32[4]{0} while(%first), condition=%test, body=%step
  %yes = pred[] constant(true)
  %one = s32[4]{0} conditional(%yes, %open, %open), true_computation=%work, false_computation=%skip
  ROOT %fixed = s32[4]{0} while(%open), body=%work, backend_config={"known_trip_count":{"n":"3"}}
}
"""


@pytest.fixture
def script(import_script):
    return import_script("compile_for")


def test_kernels_bytes_and_waits_are_counted_for_each_loop_and_branch(script):
    assert list(script.count_parts(HLO).lines()) == [
        "program: 1 kernels, 27 bytes, 2 host waits",
        "  loop: 1 kernels, 20 bytes, 2 host waits",
        "    branch: 0 kernels, 0 bytes, 0 host waits",
        "    branch: 1 kernels, 32 bytes, 0 host waits",
        "  branch: 1 kernels, 32 bytes, 0 host waits",
        "  branch: 0 kernels, 0 bytes, 0 host waits",
        "  loop: 1 kernels, 32 bytes, 0 host waits",
    ]


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.slow
def test_each_program_lowers_for_a_gpu(script, name):
    # No other test has this size, so none shares a trace with the accelerators' code paths.
    traced = script.trace(script.PROGRAMS[name], microrts.random_map(11, 7), 24)
    text = traced.lower(lowering_platforms=("cuda",)).as_text()
    assert "stablehlo.while" in text and "xla_cpu" not in text and "@jaxrts_" not in text


@pytest.mark.slow
@pytest.mark.parametrize("name", PROGRAMS)
def test_each_program_compiles_for_an_h100(run_with_cuda, name):
    printed = run_with_cuda("compile_for.py", name)
    assert printed.startswith("program: ")
    assert re.search(r"loop: [1-9]\d* kernels, [1-9][\d,]* bytes, [1-9]\d* host waits", printed)
