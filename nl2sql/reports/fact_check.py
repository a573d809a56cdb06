"""The fact-check sheet: a story's figures, each run again, and the files that they came from."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import PurePath

from pydantic import BaseModel, Field, PrivateAttr, computed_field

from nl2sql.catalog.glossary import Glossary
from nl2sql.runlog.audit_results import Shown
from nl2sql.runlog.record import Run
from nl2sql.sheets.report import Loaded, LoadedTable

MAX_FIGURES = 50
DEFAULT_TITLE = "Fact-check sheet"


class CitedFile(BaseModel):
    """One version of a file."""

    name: str
    sha256: str | None
    figures: list[int] = []
    """The numbers of those that came from it, from 1."""
    is_loaded: bool
    """Whether it is the version that is loaded now. Only then is it known how it was cleaned."""
    tables: list[LoadedTable]

    @property
    def short_name(self) -> str:
        return PurePath(self.name).name


class FactCheck(BaseModel):
    title: str
    made: datetime = Field(default_factory=lambda: datetime.now(UTC))
    figures: list[Run]
    sources: list[CitedFile]
    kept_as: dict[str, str] = {}
    """By run, the id of the example that has its question and query today."""
    _glossary: Glossary = PrivateAttr()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def holds(self) -> bool:
        """Whether every figure is still what the data gives, and none was marked wrong."""
        return all(map(stands, self.figures))

    def html(self) -> bytes:
        from nl2sql.reports.pages import fact_check_page

        return fact_check_page(self, self._glossary)

    @classmethod
    def of(
        cls, title: str, figures: Sequence[Run], loaded: Loaded, hashes: dict[str, str], glossary: Glossary
    ) -> "FactCheck":
        """`hashes` are those of the files that are `loaded`."""
        sources: dict[tuple[str, str | None], CitedFile] = {}
        for number, run in enumerate(figures, 1):
            for file in run.source_files:
                is_loaded = file.sha256 is not None and hashes.get(file.name) == file.sha256
                tables = [table for table in loaded.sheets if table.source == file.name and is_loaded]
                cited = CitedFile(name=file.name, sha256=file.sha256, is_loaded=is_loaded, tables=tables)
                sources.setdefault((file.name, file.sha256), cited).figures.append(number)
        sheet = cls(title=title, figures=list(figures), sources=list(sources.values()))
        sheet._glossary = glossary
        return sheet


def stands(run: Run) -> bool:
    return run.mark != "wrong" and bool(run.verification and run.verification.holds)


def verdict(run: Run) -> str:
    assert run.verification
    if run.mark == "wrong":
        return "Marked wrong"
    if run.verification.holds:
        return "Still holds"
    return (
        "Cannot be confirmed" if run.verification.error or run.verification.is_partial else "No longer holds"
    )


def examples_behind(run: Run) -> tuple[str, list[Shown]]:
    """A sentence that claims no more than is known, and the examples that it is about."""
    if run.rests_on:
        return "This saved example asks the same, and has the same query.", [Shown(**dict(run.rests_on))]
    leaders = [example for example in run.examples if example.effect == "led"]
    if run.sql_source == "edited":
        earlier = ", ".join(dict.fromkeys(name for link in run.chain for name in link.examples))
        before = f" The answers before it had these examples: {earlier}." if earlier else ""
        return f"The query is the earlier one, changed as above without the model.{before}", []
    if run.sql_source == "starter":
        return "The query is that of this example, which nl2sql wrote for the question.", leaders
    if leaders:
        return "By measurement, this example shaped the model's query most.", leaders
    if not run.examples:
        return "None had a part in it.", []
    found = "None of them led." if run.influence_method else "Which of them it followed was not measured."
    return f"The model wrote the query, and was shown these examples. {found}", run.examples
