"""What to evaluate, and the settings that are compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from nl2sql.agent.prompt import DEFAULT_INSTRUCTIONS
from nl2sql.files import DEFAULT_ENCODING
from nl2sql.settings import Settings, with_paths_from

NO_MODEL = "none"
COMPARED = ("model", "instructions", "retrieval", "k")


@dataclass
class Plan:
    """The flags of `nl2sql eval`."""

    file: Path | None = None
    encoding: str = DEFAULT_ENCODING
    limit: int | None = None
    sample: int | None = None
    leave_one_out: bool = False
    tags: Sequence[str] = ()

    models: Sequence[str] = ()
    instructions: Sequence[str] = ()
    retrievals: Sequence[str] = ()
    ks: Sequence[int] = ()
    predictions: Sequence[Path] = ()
    baseline: bool | None = None

    judge_model: str | None = None
    judges: Sequence[str] = ()
    judge_schemas: Sequence[str] = ()
    labels: str | None = None

    metric: str | None = None
    resume: bool = False
    jobs: int = 1

    def variants(self, settings: Settings) -> dict[str, Settings]:
        """Each combination of settings that is to answer, under a name that tells it from the others."""
        templates = [str(DEFAULT_INSTRUCTIONS) if name == "default" else name for name in self.instructions]
        given: list[Sequence[Any]] = [self.models, templates, self.retrievals, self.ks]
        if self.labels or (self.predictions and not any(given)):
            return {}
        variants: dict[str, Settings] = {}
        for values in product(*(values or [None] for values in given)):
            if values[0] != NO_MODEL:
                variant = changed(settings, dict(zip(COMPARED, values, strict=True)))
                variants.setdefault(self._name(variant), variant)
        return variants

    def _name(self, variant: Settings) -> str:
        parts = [_short(variant.model, self.models) or "auto"]
        if len(self.instructions) > 1:
            is_default = variant.instructions == str(DEFAULT_INSTRUCTIONS)
            parts.append("default" if is_default else _short(variant.instructions, self.instructions))
        if len(self.retrievals) > 1 or variant.retrieval != "masked":
            parts.append(variant.retrieval)
        # `none` and `static` take no number of examples, so they are not asked once for each.
        uses_k = variant.compared_form or (variant.retrieval == "static" and variant.k == 0)
        if len(self.ks) > 1 and uses_k:
            parts.append(f"k={variant.k}")
        return ", ".join(parts)

    def judged_metrics(self, recorded: bool) -> list[str]:
        """`recorded` results come from a database whose schema we do not have."""
        is_judged = self.judge_model or self.labels or self.judge_schemas
        judges = self.judges or (["answer", "sql"] if is_judged else [])
        schemas = dict.fromkeys(self.judge_schemas or ["none" if recorded else "referenced"])
        of_sql = [f"sql_judge_{schema}" for schema in schemas if "sql" in judges]
        return ["answer", *of_sql] if "answer" in judges else of_sql


def changed(settings: Settings, changes: dict[str, Any]) -> Settings:
    return with_paths_from(Path.cwd(), settings.changed(changes), set(changes))


def _short(name: str | None, rivals: Sequence[str]) -> str:
    """A file's name without its folder, unless another file shares it."""
    if not name or not Path(name).is_absolute():
        return name or ""
    return Path(name).name if [Path(rival).name for rival in rivals].count(Path(name).name) < 2 else name
