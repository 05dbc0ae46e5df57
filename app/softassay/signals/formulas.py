"""The language of derived tags and running conditions. Python's parser reads it, and nothing is ever run.

Tag names are no Python names, so each name, text and number is first replaced by a placeholder.
"""

import ast
import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from softassay.errors import Fix, InvalidInputError
from softassay.signals.values import UNSEEN, Categories
from softassay.wording import listed, quoted

# Several times what a rule of thumb from a boiler's manual takes.
LONGEST_FORMULA, _MOST_TERMS = 1000, 200
# In hours. A start-up is remembered for a day or two, and each hour more is read again at every restart.
SINCE_HOURS, _MOST_SINCE_HOURS = 48.0, 336.0
STATISTICS = ("max", "min", "spread")

# Each function's fewest and most arguments.
_FUNCTIONS = dict.fromkeys(("log", "ln", "log10", "exp", "sqrt", "abs", "spread"), (1, 1)) | {
    "since": (1, 2),
    "max": (1, _MOST_TERMS),
    "min": (1, _MOST_TERMS),
}
_WORDS = {"and", "or", "not"}
_SIGNS = {"^": "**", "=": "==", "<>": "!=", "≤": "<=", "≥": ">=", "×": "*", "÷": "/", "−": "-"}
_TOKEN = re.compile(
    r"""(?P<name>`(?:[^`]|``)*`|\[[^\]]*\])|(?P<text>"[^"]*"|'[^']*')"""
    r"|(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?(?!\w))|(?P<word>\w[\w.]*)"
    r"|(?P<sign>\*\*|[<>=!]=|<>|[-+*/^()<>=,≤≥×÷−])"
)
_OPERATORS = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^", ast.And: "and", ast.Or: "or",
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=",
    ast.Not: "not", ast.USub: "negative", ast.UAdd: "positive",
}  # fmt: skip


class Term(NamedTuple):
    """An operation on `parts`. A "tag" has a `name`, and a "number" and "since" have a `number`."""

    operation: str
    parts: tuple["Term", ...] = ()
    name: str = ""
    number: float = 0.0

    def walk(self) -> Iterator["Term"]:
        """Yield it and all terms in it."""
        yield self
        for part in self.parts:
            yield from part.walk()

    @property
    def tags(self) -> list[str]:
        """The tags that it reads."""
        return list(dict.fromkeys(each.name for each in self.walk() if each.operation == "tag"))

    @property
    def statistic(self) -> str | None:
        """What is taken over the window in place of the mean, if anything."""
        return self.operation if self.operation in STATISTICS and len(self.parts) == 1 else None


States = Mapping[str, Sequence[str] | None]


def parse_all(formulas: Mapping[str, str], tags: States) -> dict[str, Term]:
    """Read derived tags' formulas, each of which may use those before it. A text tag has its states."""
    terms: dict[str, Term] = {}
    for name, text in formulas.items():
        terms[name] = parse(text, tags, terms, f"The formula of {quoted(name)}", "derived")
    return terms


def parse(text: str, tags: States, derived: Mapping[str, Term], what: str, field: str) -> Term:
    """Read one formula. An error begins with `what`, and names the request's `field`."""
    return _Parser(text, tags, derived, what, field).formula()


class _Token(NamedTuple):
    kind: str
    text: str
    at: int


class _Parser:
    def __init__(self, text: str, tags: States, derived: Mapping[str, Term], what: str, field: str) -> None:
        self._text, self._tags, self._derived, self._what, self._field = text, tags, derived, what, field
        # Each token by where its stand-in begins in the Python source.
        self._tokens: dict[int, _Token] = {}

    def formula(self) -> Term:
        if len(self._text) > LONGEST_FORMULA:
            raise self._error(LONGEST_FORMULA, f"a formula has at most {LONGEST_FORMULA:,} characters")
        source = ""
        for token in self._scan():
            self._tokens[len(source)] = token
            source += (token.text if token.kind == "sign" else "x") + " "
        if len(self._tokens) > 2 * _MOST_TERMS:
            raise self._error(0, "it is too long")
        try:
            tree = ast.parse(source, mode="eval").body
        except SyntaxError as error:
            place = self._tokens.get((error.offset or 0) - 1)
            unclosed = "never closed" in error.msg
            cause = "this bracket is not closed" if unclosed else "a value or a sign is missing or misplaced"
            raise self._error(place.at if place else len(self._text), cause) from None
        term = self._term(tree, outermost=True)
        if sum(1 for _ in term.walk()) > _MOST_TERMS:
            raise self._error(0, f"with the formulas that it uses, it has more than {_MOST_TERMS} terms")
        if not term.tags:
            raise self._error(0, "it names no tag")
        return term

    def _scan(self) -> Iterator[_Token]:
        """A known name needs no quotes, whatever it holds. Of two that begin alike, the longer counts."""
        text, at = self._text, 0
        names = sorted(
            (name for name in (*self._tags, *self._derived) if name in text), key=len, reverse=True
        )
        while (at := len(text) - len(text[at:].lstrip())) < len(text):
            found = _TOKEN.match(text, at)
            kind, typed = (str(found.lastgroup), found[0]) if found else ("", "")
            called = typed.lower() in _FUNCTIONS and text[at + len(typed) :].lstrip().startswith("(")
            reserved = called or kind != "word" or typed.lower() in _WORDS
            name = next((each for each in names if each and _stands_at(text, at, each)), "")
            if name and (len(name) > len(typed) or not reserved):
                yield _Token("name", name, at)
                typed = name
            elif not found:
                raise self._error(
                    at, "this quote is not closed" if text[at] in "`'\"[" else "this sign is unknown"
                )
            elif kind == "sign" or typed.lower() in _WORDS:
                yield _Token("sign", _SIGNS.get(typed, typed.lower()), at)
            elif kind in ("name", "text"):
                yield _Token(kind, typed[1:-1].replace("``", "`"), at)
            else:
                yield _Token(kind, typed, at)
            at += len(typed)

    def _term(self, node: ast.expr, outermost: bool = False) -> Term:
        match node:
            case ast.Name():
                return self._value(self._tokens[node.col_offset])
            case ast.BinOp() if type(node.op) in _OPERATORS:
                return Term(_OPERATORS[type(node.op)], (self._term(node.left), self._term(node.right)))
            case ast.UnaryOp():
                return Term(_OPERATORS[type(node.op)], (self._term(node.operand),))
            case ast.BoolOp():
                return Term(_OPERATORS[type(node.op)], tuple(map(self._term, node.values)))
            case ast.Compare():
                sides = [node.left, *node.comparators]
                pairs = tuple(map(self._comparison, node.ops, sides, sides[1:]))
                return pairs[0] if len(pairs) == 1 else Term("and", pairs)
            case ast.Call(func=ast.Name(), keywords=[]):
                return self._call(self._tokens[node.col_offset], node.args, outermost)
            case ast.Tuple(elts=[_, second, *_]):
                raise self._error(self._tokens[second.col_offset].at, "decimals take a point, not a comma")
        raise self._error(self._tokens[node.col_offset].at, "a value or a sign is missing or misplaced")

    def _value(self, token: _Token) -> Term:
        name = token.text
        if token.kind == "number":
            return Term("number", number=float(name))
        if name in self._derived:
            if self._derived[name].statistic:
                raise self._error(
                    token.at, f"{quoted(name)} has one value for a whole window, and no readings"
                )
            return self._derived[name]
        if name not in self._tags:
            folded = {each.casefold(): each for each in (*self._tags, *self._derived)}
            near = difflib.get_close_matches(name.casefold(), folded, n=1)
            hint = f". Did you mean {quoted(folded[near[0]])}?" if near else ""
            raise self._error(token.at, f"there is no tag {quoted(name)}{hint}")
        if states := self._tags[name]:
            raise self._error(
                token.at, f"{quoted(name)} holds texts. Use == or != with one of {listed(states)}"
            )
        return Term("tag", name=name)

    def _comparison(self, operator: ast.cmpop, left: ast.expr, right: ast.expr) -> Term:
        sign = _OPERATORS[type(operator)]
        if sign in ("==", "!=") and isinstance(left, ast.Name) and isinstance(right, ast.Name):
            one, other = self._tokens[left.col_offset], self._tokens[right.col_offset]
            for tag, text in ((one, other), (other, one)):
                if states := self._tags.get(tag.text):
                    if (position := Categories(states).position(text.text)) == UNSEEN:
                        raise self._error(text.at, f"{quoted(tag.text)} holds only {listed(states)}")
                    return Term(sign, (Term("tag", name=tag.text), Term("number", number=position)))
        return Term(sign, (self._term(left), self._term(right)))

    def _call(self, token: _Token, arguments: list[ast.expr], outermost: bool) -> Term:
        name = token.text.lower()
        if token.kind != "word" or name not in _FUNCTIONS:
            raise self._error(
                token.at, f"{quoted(token.text)} is none of the functions {', '.join(_FUNCTIONS)}"
            )
        if not _FUNCTIONS[name][0] <= len(arguments) <= _FUNCTIONS[name][1]:
            raise self._error(token.at, f"{name} cannot take {len(arguments)} values")
        term = Term(name, tuple(map(self._term, arguments)))
        if term.statistic and not (outermost and self._field == "derived"):
            raise self._error(token.at, f"a window's {name} must enclose the whole formula of a derived tag")
        if name != "since":
            return term
        condition, hours = (*term.parts, Term("number", number=SINCE_HOURS))[:2]
        if not condition.tags or not 0 < hours.number <= _MOST_SINCE_HOURS or hours.parts:
            raise self._error(token.at, f"since takes a condition, and at most {_MOST_SINCE_HOURS:g} hours")
        return Term(name, (condition,), number=hours.number)

    def _error(self, at: int, cause: str) -> InvalidInputError:
        rest = self._text[at : at + 20]
        place = f"at character {at + 1}, {rest!r}" if rest else "at its end"
        said = f"{self._what} cannot be read {place}: {cause}" + ("" if cause.endswith("?") else ".")
        return InvalidInputError(said, "bad_formula", Fix(self._field, say="Correct {}."), character=at + 1)


def _stands_at(text: str, at: int, name: str) -> bool:
    """Whether the text has this name here, and not merely a longer word that begins with it."""
    end = at + len(name)
    return text.startswith(name, at) and not re.fullmatch(r"\w\w", text[end - 1 : end + 1])
