"""Each part of the kernel assembles for an H100, and XLA compiles its launch."""

import pytest


@pytest.mark.slow
@pytest.mark.parametrize("part", ["playouts", "games", "search"])
def test_the_kernel_assembles_for_an_h100(run_with_cuda, part):
    printed = run_with_cuda("compile_ptx.py", part)
    assert " 0 of which" in printed and "registers" in printed and "XLA: 1 launch" in printed
