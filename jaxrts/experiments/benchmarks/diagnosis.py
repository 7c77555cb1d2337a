"""The report of `jaxrts doctor`: the devices and engines in use, and how to enable a GPU."""

import platform
import shutil
import sys
from importlib import metadata
from typing import Any

import jax

from jaxrts.compute import backend
from jaxrts.compute.engines import kernel_obstacle
from jaxrts.io import files

_GPU_BUILD = (
    'in a clone, run `pip install ".[cuda]"` (NVIDIA driver 580 or later) or '
    '`pip install ".[cuda12]"` (525 or later); with uv, `uv pip install ".[cuda]"`. '
    "JAX has these builds for Linux and WSL2. For a TPU, the extra is `tpu`."
)


def diagnose() -> dict[str, Any]:
    """The backend, devices, engines and versions. `backend` is None if JAX cannot start."""
    plugins = sorted(
        name
        for name in {(package.name or "").replace("_", "-") for package in metadata.distributions()}
        if name.startswith("jax-cuda") and name.endswith("plugin")
    )
    found: dict[str, Any] = {"backend": None, "devices": [], "threads": None}
    try:
        devices = [device.device_kind for device in jax.devices()]
        found = {"backend": jax.default_backend(), "devices": devices, "threads": backend.workers()}
        advice, obstacles = _advice(bool(plugins)), {"kernel": kernel_obstacle(), "arrays": None}
    except (RuntimeError, AssertionError) as error:
        advice = f"JAX cannot start, so check JAX_PLATFORMS: {error}. For a GPU: {_GPU_BUILD}"
        obstacles = dict.fromkeys(("kernel", "arrays"), "JAX cannot start")
    return found | {
        "engines": {name: {"usable": not why, "reason": why} for name, why in obstacles.items()},
        "numba": next((package.version for package in metadata.distributions(name="numba")), None),
        "versions": {name: metadata.version(name) for name in ("microrts-jax", "jax", "jaxlib")},
        "python": platform.python_version(),
        "system": f"{sys.platform} {platform.machine()}",
        "gpu_plugins": plugins,
        "java": shutil.which("javac"),
        "cache": files.cache_folder(),
        "advice": advice,
    }


def _advice(has_plugin: bool) -> str:
    if not backend.on_cpu():
        return "The accelerator is in use."
    if has_plugin:
        return (
            "JAX's GPU build is installed but not in use: check that `nvidia-smi` lists a card, "
            "and that neither JAX_PLATFORMS nor CUDA_VISIBLE_DEVICES hides it."
        )
    driver = "An" if shutil.which("nvidia-smi") else "No"
    return f"{driver} NVIDIA driver is installed. To get JAX's GPU build: {_GPU_BUILD}"
