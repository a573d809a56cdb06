"""SQL as a run of tokens. Unlike a parser, this never fails, so it serves broken and half-written SQL."""

import re
from collections.abc import Iterator

import apsw

_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z))
      | (?P<string>'(?:[^']|'')*')
      | (?P<postgres_string>[eE]'(?:[^'\\]|\\.|'')*'|(?<![\w$])(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?P=tag))
      | (?P<double_quoted>"(?:[^"]|"")*")
      | (?P<quoted_name>`(?:[^`]|``)*`|(?<!(?i:array))\[[^\[\]]*\])
      | (?P<curly>[‘’][^‘\n]{0,1000}?’(?!\w)|[“”„][^“”\n]{0,1000}[”“])
      | (?P<hard_space>\xa0)
      | (?P<word>\w+)
      | (?P<symbol>\S)""",
    re.VERBOSE | re.DOTALL,
)
KEYWORDS = frozenset(apsw.keywords)


def tokens(sql: str) -> Iterator[re.Match[str]]:
    """The tokens outside comments. A match's `lastgroup` is its kind."""
    return (token for token in _TOKEN.finditer(sql) if token.lastgroup != "comment")


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def display_name(name: str) -> str:
    """A table or column name as a query would write it: quoted only where it must be."""
    plain = re.fullmatch(r"[^\W\d]\w*", name) and name.upper() not in KEYWORDS
    return name if plain else quote_name(name)


def quote_string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def unquote(token: str) -> str:
    if len(token) > 1 and token[0] + token[-1] in ('""', "''", "``", "[]"):
        return token[1:-1].replace(token[-1] * 2, token[-1])
    return token


def split_first_statement(sql: str) -> tuple[str, bool]:
    """The first statement without its semicolon, and whether another follows."""
    found = list(tokens(sql))
    for position, token in enumerate(found):
        if token[0] == ";":
            return sql[: token.start()], any(later[0] != ";" for later in found[position:])
    return sql, False


def with_backticks(sql: str) -> str:
    """Write "names" as `names`, which SQLite never mistakes for strings."""

    def rewrite(token: re.Match[str]) -> str:
        if token.lastgroup != "double_quoted":
            return token[0]
        return "`" + unquote(token[0]).replace("`", "``") + "`"

    return _TOKEN.sub(rewrite, sql)


def straighten_quotes(sql: str) -> str:
    """Undo a word processor's curly quotes and hard spaces. Inside a proper string they are data."""

    def rewrite(token: re.Match[str]) -> str:
        if token.lastgroup != "curly":
            return " " if token.lastgroup == "hard_space" else token[0]
        inside = token[0][1:-1].replace("’’", "’").replace("’", "'")
        return quote_string(inside) if token[0][-1] == "’" else quote_name(inside)

    return _TOKEN.sub(rewrite, sql)


def compact(sql: str) -> str:
    """The query without needless spaces, `INNER` or closing semicolon, each of which costs a token."""
    if any(token.lastgroup == "comment" for token in _TOKEN.finditer(sql)):
        return sql
    text, end = "", 0
    for token in tokens(split_first_statement(sql)[0]):
        if token[0].upper() != "INNER":
            is_spaced = token.start() > end and token[0] not in ",)" and not text.endswith("(")
            text += f" {token[0]}" if is_spaced else token[0]
            end = token.end()
    return text.strip()


def normalise(sql: str) -> str:
    """One spelling for queries that differ only in spacing, comments and letter case outside strings."""
    parts = [
        token[0] if token.lastgroup in ("string", "postgres_string", "double_quoted") else token[0].lower()
        for token in tokens(sql)
    ]
    return " ".join(parts).rstrip("; ")


def words_in(sql: str) -> set[str]:
    """Every token but the strings, unquoted and in lower case, to look for a name among them."""
    return {unquote(token[0]).lower() for token in tokens(sql) if token.lastgroup != "string"}


def strings(sql: str) -> list[str]:
    return [unquote(token[0]) for token in tokens(sql) if token.lastgroup == "string"]
