"""A replacement for MicroRTS-Py's vector environment. Axes: `N` environments, `U` cells."""

import dataclasses
import os
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
from jaxtyping import Bool, Float, Float64, Int, Int32, UInt8

from jaxrts.arena.agents import Agent, as_policy, text_of
from jaxrts.arena.microrts import Arena, MapLike
from jaxrts.errors import InputError
from jaxrts.game import take
from jaxrts.games.microrts import Map, load_map, to_map
from jaxrts.games.microrts.formats.map_files import find_imported
from jaxrts.games.microrts.gridnet import SIZES
from jaxrts.games.microrts.viewer import board_text
from jaxrts.interop import spaces
from jaxrts.interop.environment import MAX_STEPS, REWARDS, EnvState, GridNet, TimeStep, gridnet
from jaxrts.interop.official_maps import import_maps
from jaxrts.io.arguments import check_range, check_seed
from jaxrts.runner.adapter import has_act
from jaxrts.runner.play import game_keys

__all__ = ["MicroRTSGridModeVecEnv"]

MAX_ENVS = 65_536
_SAME_AS_BUILTIN = {"maps/16x16/basesWorkers16x16.xml": "basesWorkers16x16A"}


@dataclasses.dataclass
class _Group:
    """Environments with one opponent, which step together."""

    env: GridNet
    rows: Int[np.ndarray, " n"]
    """In self-play, `[n, 2]`."""
    state: EnvState | None = None


class MicroRTSGridModeVecEnv:
    """MicroRTS-Py's vector environment of this name, on NumPy arrays and without Java.

    Args:
        num_selfplay_envs: an even number. They come first, and rows 2i and 2i + 1 are one game.
        num_bot_envs: the environments that play against `ai2s`.
        partial_obs: whether there is fog of war.
        max_steps: the cycle limit.
        render_theme: ignored.
        frame_skip: ignored.
        ai2s: for each bot environment an agent, or a function from the unit table to one.
        map_paths: one map, or one for each environment, all of one size.
        reward_weight: `[6]`, as for `gridnet`.
        layout: as for `gridnet`, in place of `partial_obs`.
        seed: fixes the opponents' choices.
        engine: as for `MicroRTS`.
    """

    metadata: ClassVar[dict[str, Any]] = {
        "render.modes": ["human", "rgb_array"],
        "render_modes": ["human", "rgb_array"],
        "video.frames_per_second": 150,
        "render_fps": 150,
    }
    render_mode = "rgb_array"

    def __init__(
        self,
        num_selfplay_envs: int,
        num_bot_envs: int,
        partial_obs: bool = False,
        max_steps: int = MAX_STEPS,
        render_theme: int = 2,
        frame_skip: int = 0,
        ai2s: Sequence[Agent | Callable[[Any], Agent]] = (),
        map_paths: Sequence[MapLike] = ("maps/16x16/basesWorkers16x16.xml",),
        reward_weight: Float[np.ndarray, " 6"] | Sequence[float] = (0, 1, 0, 0, 0, 5),
        *,
        layout: str | None = None,
        seed: int = 0,
        engine: str = "auto",
    ) -> None:
        self.num_selfplay_envs = check_range("num_selfplay_envs", num_selfplay_envs, 0, MAX_ENVS)
        self.num_bot_envs = check_range("num_bot_envs", num_bot_envs, 0, MAX_ENVS)
        self.num_envs = check_range("the total", num_selfplay_envs + num_bot_envs, 1, MAX_ENVS)
        if num_selfplay_envs % 2:
            raise InputError("num_selfplay_envs must be even: each game is two of them")
        if len(ai2s) != num_bot_envs:
            raise InputError(f"{num_bot_envs} bot environments need as many ai2s, not {len(ai2s)}")
        paths = [map_paths] if isinstance(map_paths, Map | str | os.PathLike) else list(map_paths)
        if len(paths) not in (1, self.num_envs):
            raise InputError(f"give one map, or one for each environment, not {len(paths)}")
        pool = list(dict.fromkeys(paths))
        arena = Arena(map(_map, pool), max_cycles=max_steps, engine=engine)
        self._maps = np.resize([pool.index(path) for path in paths], self.num_envs)
        options: dict[str, Any] = {
            "layout": layout or ("fog" if partial_obs else "plain"),
            "reward_weights": reward_weight,
        }
        pairs = np.arange(num_selfplay_envs).reshape(-1, 2)
        self._groups = [_Group(gridnet(arena, **options), pairs)] if num_selfplay_envs else []
        table = arena.game.table
        given: list[Any] = [ai(table) if callable(ai) and not has_act(ai) else ai for ai in ai2s]
        bots = list(map(as_policy, given))
        names = [text_of(bot) or id(own) for bot, own in zip(bots, given, strict=True)]
        for name in dict.fromkeys(names):
            rows = num_selfplay_envs + np.flatnonzero([other == name for other in names])
            self._groups.append(_Group(gridnet(arena, bots[names.index(name)], **options), rows))

        self.partial_obs, self.max_steps = "fog" in options["layout"], max_steps
        self.ai2s, self.map_paths = ai2s, [pool[index] for index in self._maps]
        self.reward_weight = np.asarray(reward_weight, np.float64)
        self.rfs = [f"{name}RewardFunction" for name in REWARDS]
        self.height, self.width = arena.maps[0].height, arena.maps[0].width
        self.observation_space = spaces.observation_space(self._groups[0].env)
        self.action_space = spaces.action_space(self.height * self.width)
        self.action_plane_space, self.action_space_dims = spaces.action_space(1), list(SIZES)
        self._steps: list[TimeStep] = []
        self._actions: Any = None
        self.seed(seed)

    def seed(self, seed: int | None = None) -> list[int]:
        """Sets the seed from the next `reset` on, and returns it once for each environment."""
        self._seed, self._resets = check_seed(seed or 0), 0
        return [self._seed] * self.num_envs

    def reset(self) -> Int32[np.ndarray, "N H W P"]:
        """Starts new games, and returns their observations, `[N, H, W, P]`."""
        self._steps = []
        for group in self._groups:
            first = group.rows.reshape(len(group.rows), -1)[:, 0]
            keys = game_keys(self._seed, self._resets * self.num_envs + first)
            group.state, step = group.env.reset(keys, maps=self._maps[first])
            self._steps.append(spaces.fetched(step))
        self._resets += 1
        return self._joined(lambda step: step.observation, np.int32)

    def get_action_mask(self) -> Int32[np.ndarray, "N U 78"]:
        """Returns the legal values of each cell's seven choices, `[N, U, 78]`."""
        return self._joined(lambda step: step.mask, np.int32)

    @property
    def source_unit_mask(self) -> Int32[np.ndarray, "N U"]:
        """Which cells hold an idle unit of the learner, `[N, U]`."""
        return self._joined(lambda step: step.mask[..., 0], np.int32)

    def step_async(self, actions: Any) -> None:
        """Keeps the `actions`, which reshape to `[N, U, 7]`, for `step_wait`."""
        self._actions = spaces.checked_actions(actions, self.num_envs, self.height * self.width)

    def step_wait(
        self,
    ) -> tuple[
        Int32[np.ndarray, "N H W P"],
        Float64[np.ndarray, " N"],
        Bool[np.ndarray, " N"],
        list[dict[str, Any]],
    ]:
        """Plays the actions given to `step_async`, and returns what `step` does."""
        if not self._steps or self._actions is None:
            raise InputError("call reset, and give actions, before a step")
        results = [g.env.step(g.state, self._actions[g.rows]) for g in self._groups]  # type: ignore[arg-type]
        self._steps, self._actions = [spaces.fetched(step) for _, step in results], None
        for group, (state, _) in zip(self._groups, results, strict=True):
            group.state = state
        raw = self._joined(lambda step: step.info.raw_rewards, np.float64)
        done = self._joined(lambda step: step.done, bool)
        banks = self._joined(lambda step: step.info.banks, np.int32)
        infos = [{"raw_rewards": own, "banks": b} for own, b in zip(raw, banks, strict=True)]
        if done.any():
            final = self._joined(lambda step: step.info.final_observation, np.int32)
            truncated = self._joined(lambda step: step.info.truncated, bool)
            for row in np.flatnonzero(done):
                infos[row]["terminal_observation"] = final[row]
                infos[row]["TimeLimit.truncated"] = bool(truncated[row])
        seen = self._joined(lambda step: step.observation, np.int32)
        return seen, raw @ self.reward_weight, done, infos

    def step(self, actions: Any) -> tuple[Any, Any, Any, list[dict[str, Any]]]:
        """Plays one cycle, and replaces the games that end with new ones.

        Args:
            actions: anything that reshapes to `[N, U, 7]`.

        Returns:
            The observations `[N, H, W, P]`, rewards `[N]`, dones `[N]`, and a list of infos.
        """
        self.step_async(actions)
        return self.step_wait()

    def render(self, mode: str | None = None) -> UInt8[np.ndarray, "640 640 3"] | None:
        """Returns an image of the first game, `[640, 640, 3]`, or with `human` prints it."""
        if (state := self._groups[0].state) is None:
            raise InputError("call reset before render")
        if mode != "human":
            return spaces.image(state)
        game = take(state.games, 0)
        print(board_text(to_map(game), int(game.time)))
        return None

    def close(self) -> None:
        """Does nothing, since there is no Java process to stop."""

    def getattr_depth_check(self, name: str, already_found: bool) -> str | None:
        """For Stable-Baselines3: this class's name, if a wrapper hides its attribute `name`."""
        hidden = already_found and hasattr(self, name)
        return f"{__name__}.{type(self).__name__}" if hidden else None

    def get_attr(self, name: str, indices: Any = None) -> list[Any]:
        """For Stable-Baselines3: the attribute `name`, once for each environment asked for."""
        return [getattr(self, name)] * (self.num_envs if indices is None else np.size(indices))

    def env_is_wrapped(self, wrapper: type, indices: Any = None) -> list[bool]:
        """For Stable-Baselines3: False for each environment asked for."""
        return [False] * (self.num_envs if indices is None else np.size(indices))

    def _joined(self, field: Callable[[TimeStep], Any], dtype: type) -> Any:
        if not self._steps:
            raise InputError("call reset first")
        parts = list(zip(self._groups, map(field, self._steps), strict=True))
        shape = parts[0][1].shape[parts[0][0].rows.ndim :]
        if len(parts) == 1:
            return parts[0][1].astype(dtype).reshape(self.num_envs, *shape)
        whole = np.empty((self.num_envs, *shape), dtype)
        for group, part in parts:
            whole[group.rows] = part
        return whole


def _map(given: MapLike) -> Map:
    """Loads a map. Paths into MicroRTS-Py's own package have its maps imported on first use."""
    if isinstance(given, Map):
        return given
    if isinstance(given, str) and given.startswith("maps/") and not os.path.lexists(given):
        if given in _SAME_AS_BUILTIN:
            return load_map(_SAME_AS_BUILTIN[given])
        if not find_imported(given):
            import_maps()
    return load_map(given)
