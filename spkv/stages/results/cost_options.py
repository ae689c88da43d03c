"""The options that name an operating point."""

from dataclasses import dataclass

from spkv.core.evaluation.costs import PRESETS, Costs
from spkv.errors import UsageError
from spkv.options import BaseOptions, option


@dataclass(frozen=True, kw_only=True)
class CostOptions(BaseOptions):
    preset: str = option(
        "sre06",
        f"The prior and costs of an evaluation: {', '.join(PRESETS)}. "
        "The default is P_target 0.01, C_miss 10, C_fa 1.",
        metavar="NAME",
    )
    p_target: float | None = option(None, "Prior of a target, in place of the preset's.", above=0, below=1)
    c_miss: float | None = option(None, "Cost of a miss, in place of the preset's.", above=0)
    c_fa: float | None = option(None, "Cost of a false alarm, in place of the preset's.", above=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.preset.lower() not in PRESETS:
            raise UsageError(f"--preset must be one of {', '.join(PRESETS)}, not {self.preset!r}.")

    @property
    def costs(self) -> Costs:
        given = {name: value for name in ("p_target", "c_miss", "c_fa") if (value := getattr(self, name))}
        return tuple(dict.fromkeys(point._replace(**given) for point in PRESETS[self.preset.lower()]))
