"""What a user can ask of curation, besides the settings of its models."""

from collections.abc import Mapping
from difflib import get_close_matches
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from camel_rp.batch.settings import Settings, checked
from camel_rp.batch.similar import SIMILARITY
from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.text import storable

LOWEST_SCORE, HIGHEST_SCORE = 1, 10
_ONLY_FOR_GENERATING = {"user_model", "assistant_model", "columns", "limit", "samples", "retry"}


class CurateOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    stop_reasons: list[str] = []
    include_stopped: bool = False
    tests: list[Literal["passed", "failed", "not_run"]] = []
    min_turns: int = Field(1, ge=0)
    max_turns: int | None = Field(None, gt=0)
    min_chars: int = Field(0, ge=0)
    max_chars: int | None = Field(None, gt=0)
    keep_duplicates: bool = False
    similarity: float = Field(SIMILARITY, ge=0.5, le=1)
    decontaminate: list[str] = []
    ngram: int = Field(13, ge=2, le=100)
    encoding: str = "utf-8"
    judge: bool = False
    rubric: Path | None = None
    min_score: float | None = Field(None, ge=LOWEST_SCORE, le=HIGHEST_SCORE)
    compare: bool = False
    compare_size: int = Field(100, gt=0)
    answer_model: str = ""

    @field_validator("stop_reasons", "tests", "decontaminate", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        several = given if isinstance(given, list | tuple) else [given]
        return [fspath(item) if isinstance(item, PathLike) else item for item in several]

    @model_validator(mode="after")
    def _agree(self) -> Self:
        for unit in ("turns", "chars"):
            if (most := getattr(self, f"max_{unit}")) and most < getattr(self, f"min_{unit}"):
                raise UsageError(f"--min-{unit} is above --max-{unit}, so nothing would be kept. Change one of them.")
        if self.stop_reasons and self.include_stopped:
            raise UsageError("Give either --stop-reason or --include-stopped.")
        if self.rubric and not self.judge:
            raise UsageError("--rubric is for the judge. Add --judge.")
        if not self.compare and {"compare_size", "answer_model"} & self.model_fields_set:
            raise UsageError("--compare-size and --answer-model are for the comparison. Add --compare.")
        return self

    def described(self) -> Json:
        """The filters, for the dataset card: without the paths of this machine."""
        unused = {"encoding", "judge", "rubric", "compare", "compare_size", "answer_model"}
        unused |= {"similarity"} if self.keep_duplicates else set()
        unused |= set() if self.decontaminate else {"ngram"}
        filters = self.model_dump(exclude=unused) | {"decontaminate": list(map(benchmark_name, self.decontaminate))}
        return {name: value for name, value in filters.items() if value}


def benchmark_name(source: str) -> str:
    return storable(source if source.startswith("hf:") else Path(source).name)


def split(given: Mapping[str, Any]) -> tuple[CurateOptions, Json]:
    """Into curation's own options, and the settings for its models."""
    own, for_models = CurateOptions.model_fields.keys(), Settings.model_fields.keys() - _ONLY_FOR_GENERATING
    for name in given.keys() - own - for_models:
        close = get_close_matches(name, [*own, *for_models], 1)
        raise UsageError(f"Curation has no setting {name!r}. {f'Did you mean {close[0]}?' if close else 'See --help.'}")
    options = checked(CurateOptions, {name: value for name, value in given.items() if name in own})
    return options, {name: value for name, value in given.items() if name not in own}
