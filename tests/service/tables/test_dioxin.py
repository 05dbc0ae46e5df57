import pytest

from softassay.errors import InvalidInputError
from softassay.tables.cells.congeners import CONGENERS, congener
from tests.service.tables.files import case, read, workbook

# With 10 of each congener and 2,3,7,8-TCDD below a limit of 10. The factors of I-TEQ sum to 2.882.
BOUNDS = [18.82, 23.82, 28.82]


def bounds(result, row=0):
    return pytest.approx([result.data[name][row] for name in ("teq_lower", "teq", "teq_upper")], rel=1e-9)


def listing(head, first, others, before="A;2025-03-14;"):
    return head + "".join(f"\n{before}{name};{others if at else first}" for at, name in enumerate(CONGENERS))


@pytest.mark.parametrize("number", [35, 36])
@pytest.mark.parametrize(
    ("scheme", "first", "second", "at_reference"),
    [
        ("i-teq", 0.02882, [0.033005, 0.035155, 0.037305], 0.028124),
        ("who-2005", 0.031606, [0.0295265, 0.0316765, 0.0338265], 0.0253412),
    ],
)
def test_either_layout_gives_the_teq_with_its_bounds(number, scheme, first, second, at_reference):
    result = read(case(number), teq=scheme)
    assert (bounds(result), bounds(result, 1)) == ([first] * 3, second)
    assert (result.data["Sample"], result.columns["teq"].unit) == (["A1", "A2"], "ng/Nm3")
    assert read(case(number), teq=scheme, oxygen_reference=11).data["teq"] == pytest.approx(
        [first, at_reference]
    )


@pytest.mark.parametrize(("scheme", "total"), [("who-1998", 3.3802), ("who-2022", 2.653)])
def test_equal_congeners_give_the_sum_of_a_schemes_factors(scheme, total):
    assert read(case(35), teq=scheme).data["teq"][0] == pytest.approx(total / 100)


@pytest.mark.parametrize(
    "content",
    [
        listing("Sample;Date;Congener;Conc;I-TEF;TEQ", "<10;1;5", "10;0.1;1"),
        listing("Sample;Date;Analyte;CAS;Result;Qualifier", "1746-01-6;10;U", "3268-87-9;10;J"),
        listing("Sample;Date;Analyte;Result;Qualifier;EDL", ";U;10", "10;;1"),
        listing("Sample;Date;Analyte;Result;Detected", "10;N", "10;Y"),
        listing("Sample;Date;Analyte;Result;Unit", "<10;pg/m3", "0.01;ng/m³"),
        listing("Congener;Unit;LOQ;A1", "pg/m3;10;n.d.", "pg/m3;1;10", before=""),
        listing("Congener;;A1;;A2", "<;10;;20", ";10;<;20", before=""),
        f"Sample;{';'.join(CONGENERS)}\nA;<10{';10' * 16}\n",
        workbook(
            R=[["Report"], [], ["Sample", "A"], [CONGENERS[0], "<10"], *([n, 10] for n in CONGENERS[1:])]
        ),
    ],
    ids=["factors", "U", "limits", "detected", "units", "n.d.", "signs", "a row each", "workbook"],
)
def test_a_lab_may_mark_an_undetected_congener_in_many_ways(content):
    assert bounds(read(content, teq="i-teq")) == BOUNDS


@pytest.mark.parametrize(
    ("name", "usual"),
    [
        ("2378-TetraCDD", "2,3,7,8-TCDD"),
        ("1.2.3.7.8-P5CDF", "1,2,3,7,8-PeCDF"),
        ("1,2,3,7,8-Cl5DD", "1,2,3,7,8-PeCDD"),
        ("Octachlorodibenzo-p-dioxin", "OCDD"),
        ("1,2,3,4,7,9-/1,2,3,4,7,8-HxCDF", "1,2,3,4,7,8-HxCDF"),
        ("13C-2,3,7,8-TCDD", None),
        ("Total TCDD", None),
        ("2,3,7,8-TBDD", None),
    ],
)
def test_the_usual_spellings_are_known(name, usual):
    assert congener(name) == usual


def test_congeners_without_a_scheme_are_refused_with_the_choices():
    with pytest.raises(InvalidInputError) as refusal:
        read(case(35))
    assert refusal.value.fixes[0].values == ["i-teq", "who-1998", "who-2005", "who-2022"]
    assert len(read(case(35), teq="none").data["Result"]) == 34


@pytest.mark.parametrize("samples", [("A2",), ("A1", "A2")])
def test_a_missing_congener_is_refused_by_name(samples):
    lines = case(35).decode().splitlines()
    kept = [line for line in lines if not (line.startswith(samples) and ",OCDF," in line)]
    with pytest.raises(InvalidInputError, match="OCDF"):
        read("\n".join(kept), teq="i-teq")


def test_the_mass_is_converted_when_asked_and_to_that_of_earlier_rows():
    result = read(case(35), teq="i-teq", mass_unit="pg")
    assert (result.data["teq"][0], result.columns["teq"].unit) == (28.82, "pg/Nm3")
    sheets = "time,dxn [ng/m3]\n2025-03-14,0.02\n", "time,dxn [ng/m3]\n2025-03-15,<0.004\n"
    assert read(*sheets, mass_unit="fg").bounds["dxn [fg/m3]"] == {"below": [None, 4000]}


def test_a_result_without_its_oxygen_is_not_corrected_silently():
    with pytest.raises(InvalidInputError, match="row 2"):
        read("O2,dxn [ng/m3]\n8.5,0.02\n,0.03\n", oxygen="O2")
