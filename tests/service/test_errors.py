import ast
import pickle
import re
from pathlib import Path

import softassay
from softassay import errors
from softassay.errors import Fix, InvalidInputError

KINDS = [each for each in vars(errors).values() if isinstance(each, type) and issubclass(each, Exception)]
AMBIGUOUS = InvalidInputError(
    "Row 3 may be {either}.",
    "ambiguous",
    Fix("date_order", "dmy", "mdy"),
    Fix("category", "a{}b", say="Or give {} to keep it as text."),
    model="dxn",
)


def raised_codes():
    """A code is the second argument of an error, or a class's default."""
    codes = {kind.code for kind in KINDS}
    for path in Path(softassay.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("Error"):
                given = [*node.args[1:2], *(each.value for each in node.keywords if each.arg == "code")]
                codes |= {each.value for each in given if isinstance(each, ast.Constant) and each.value}
    return codes


def test_the_manual_lists_every_code_and_no_other():
    page = (Path(__file__).parents[2] / "docs/errors.md").read_text(encoding="utf-8").partition("\n## ")[2]
    listed = re.findall(r"`(\w+)`", "".join(re.findall(r"^\|([^|]*)", page, re.MULTILINE)))
    assert sorted(listed) == sorted(raised_codes())


def test_each_interface_spells_the_fields_its_own_way():
    assert str(AMBIGUOUS) == (
        "Row 3 may be {either}. Give `date_order=dmy` or `date_order=mdy`. "
        "Or give `category=a{}b` to keep it as text."
    )
    assert "Give `--date_order dmy` or `--date_order mdy`." in AMBIGUOUS.worded("--{} {}".format)
    assert AMBIGUOUS.advice({"ambiguous": "See {model}."}) == "See dxn."
    assert AMBIGUOUS.advice({"ambiguous": "See {job}."}) == AMBIGUOUS.advice({}) == ""


def test_an_error_comes_whole_from_a_child_process_and_through_json():
    for copy in (pickle.loads(pickle.dumps(AMBIGUOUS)), InvalidInputError.from_data(AMBIGUOUS.as_data())):
        assert type(copy) is InvalidInputError
        assert (copy.code, copy.about, str(copy)) == ("ambiguous", {"model": "dxn"}, str(AMBIGUOUS))
