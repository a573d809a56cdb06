"""HTML pages. Each is one file that loads nothing and runs nothing."""

from functools import partial
from pathlib import PurePath

import jinja2
from markupsafe import Markup

from nl2sql.catalog.glossary import Glossary
from nl2sql.evaluation.report import Report
from nl2sql.reports import confidence_text, fact_check, run_text, tables
from nl2sql.reports.chart_drawing import as_svg
from nl2sql.reports.charts import chart_for, source_line
from nl2sql.reports.plain_text import by_headers, for_reader
from nl2sql.runlog.record import Run
from nl2sql.words import counted

_ROWS_ON_A_SHEET = 30


def evaluation_page(report: Report) -> bytes:
    return _render("evaluation.html", report=report, tables=tables)


def audit_page(run: Run) -> bytes:
    return _render("audit.html", run=run, run_text=run_text, confidence_text=confidence_text)


def fact_check_page(sheet: fact_check.FactCheck, glossary: Glossary) -> bytes:
    def chart(run: Run) -> Markup:
        found = chart_for(run) if fact_check.stands(run) else None
        return Markup(as_svg(found, source_line(run)) if found else "")  # Its text is escaped already.

    return _render(
        "fact_check.html",
        sheet=sheet,
        rows_shown=_ROWS_ON_A_SHEET,
        chart=chart,
        plain=partial(for_reader, glossary=glossary),
        by_headers=by_headers,
        source_line=source_line,
        file_name=lambda path: PurePath(path).name,
        fact_check=fact_check,
        run_text=run_text,
        confidence_text=confidence_text,
    )


def _render(template: str, **variables: object) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("nl2sql.reports", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(variables, counted=counted).encode(errors="replace")
