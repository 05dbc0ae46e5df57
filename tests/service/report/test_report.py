import re
from html.parser import HTMLParser

import numpy as np
import pytest
from scipy import stats

from tests.service.plant_data import assay_csv, body_of, fit, upload

HOSTILE = "<script>alert(1)</script>Т"


class Page(HTMLParser):
    """A report's elements, its table rows by their first cell, and its words."""

    def __init__(self, html):
        super().__init__()
        self.html, self.elements, self._rows, self._words, self._open = html, [], [], [], False
        self.feed(html)
        self.text = " ".join("".join(self._words).split())
        self.rows = {cells[0].strip(): [cell.strip() for cell in cells[1:]] for cells in self._rows}

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        if tag == "tr":
            self._rows.append([])
        if tag in ("th", "td"):
            self._rows[-1].append("")
            self._open = True

    def handle_endtag(self, tag):
        self._open &= tag not in ("th", "td")

    def handle_data(self, data):
        self._words.append(data)
        if self._open:
            self._rows[-1][-1] += data


def report(client, name, number=1):
    response = client.get(f"/models/{name}/versions/{number}/report")
    assert response.status_code == 200, response.text
    page = Page(response.text)
    assert not re.search(r"\b(nan|inf|None)\b", page.text.replace("intervalsNone", "").replace("None.", ""))
    return page


def number(cell):
    return float(re.sub(r"[%≤≥ ]", "", cell).replace("−", "-"))


@pytest.fixture(scope="module")
def version(client):
    text = assay_csv(noise=0.4).replace("temp", HOSTILE).replace(",B,", ",<i>,")
    return fit(client, "отчёт", upload(client, text), limit=11, unit='"><img src=x>')


@pytest.fixture(scope="module")
def page(client, version):
    return report(client, version["name"])


@pytest.fixture(scope="module")
def pairs(client, version):
    rows = body_of(client.get(f"/models/{version['name']}/versions/1/held-out"))["items"]
    return np.array([[row["measured"], row["estimate"]] for row in rows]).T


def test_the_statistics_are_those_of_the_held_out_pairs(page, pairs):
    lab, estimate = pairs
    d = lab - estimate
    cc = stats.t.ppf(0.975, 59) * stats.sem(d)
    expected = {
        "Relative accuracy": (100 * (abs(d.mean()) + cc) / lab.mean(), 20),
        "F test": (estimate.var() / lab.var(), stats.f.ppf(0.95, 59, 59)),
        "Correlation": (stats.pearsonr(lab, estimate).statistic, 0.8),
        "Bias test": (abs(d.mean()), cc),
    }
    for test, figures in expected.items():
        assert list(map(number, page.rows[test][1:3])) == pytest.approx(figures, rel=0.006), test
    assert number(page.rows["This version"][0]) == pytest.approx(np.sqrt(np.mean(d**2)), rel=0.006)
    over, caught = (lab > 11).sum(), ((lab > 11) & (estimate > 11)).sum()
    assert f"Assays above the limit: {over}. Of those, the estimate caught {caught}," in page.text
    assert "in the style of US EPA PS-16" in page.text
    assert "advisory" in page.text


def test_the_dots_lie_where_the_ticks_say(page, pairs):
    plot = page.html.split("<svg")[1]
    ticks = re.findall(r'<path class="grid" d="M([\d.]+) \d+V\d+"/><text[^>]*>([^<]+)', plot)
    scale = np.polyfit([float(x) for x, _ in ticks], [number(label) for _, label in ticks], 1)
    dots = np.polyval(scale, [float(x) for x in re.findall(r'cx="([\d.]+)"', plot)])
    assert dots == pytest.approx(pairs[0], abs=0.01)


def test_it_is_self_contained_and_users_text_stays_text(page, version):
    assert not {tag for tag, _ in page.elements} & {"script", "img", "i", "iframe", "a"}
    links = [value for _, each in page.elements for key, value in each.items() if key in ("src", "href")]
    assert links == ["data:,"]
    assert not re.search(r"url\(|@import", page.html)
    assert HOSTILE in page.rows
    assert version["fingerprint"] in page.text


def test_the_lambda_table_and_the_error_map_mark_the_chosen_ensemble(page, version):
    assert f"{len(version['members'])} (chosen)" in page.rows
    framed = [each for _, each in page.elements if "member" in each.get("class", "")]
    assert len(framed) == sum(len(member["details"]["penalties"]) for member in version["members"])


def test_an_imported_version_has_the_same_evidence(client, page, version, name):
    exported = client.get(f"/models/{version['name']}/versions/1/export").content
    body_of(client.post(f"/models/{name}/import", content=exported), 201)
    imported = report(client, name)
    assert imported.rows == page.rows
    assert version["fingerprint"] in imported.text


def test_a_classifier_has_a_confusion_matrix_and_no_acceptance_statistics(client, name):
    version = fit(client, name, task="classification", limit=9)
    page = report(client, name)
    for label, counts in zip(("under", "over"), version["validation"]["confusion"], strict=True):
        assert page.rows[label][:2] == list(map(str, counts))
    assert "Relative accuracy" not in page.rows


@pytest.mark.parametrize("method", ["amlsen-lssvm", "pls-ols"])
def test_a_few_rows_of_noise_fail_in_plain_words(client, name, method):
    rows = np.random.default_rng(1).normal(size=(7, 3))
    text = "a,b,dxn\n" + "\n".join(",".join(map(str, row)) for row in rows)
    fit(client, name, upload(client, text), method=method, options={})
    page = report(client, name)
    assert "Do not rely on this version." in page.text
    assert page.rows["Correlation"][-1] == "Not met"
    assert "interval needs at least" in page.text


def test_a_version_without_a_model_has_no_report(client, name):
    flat = upload(client, "a,dxn\n" + "".join(f"{row * row},1\n" for row in range(9)))
    client.post("/models?wait=100", json={"name": name, "dataset": flat, "target": "dxn"})
    assert "failed" in body_of(client.get(f"/models/{name}/versions/1/report"), 409)["detail"]
    assert client.get(f"/models/{name}/versions/2/report").status_code == 404
