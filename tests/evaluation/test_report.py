import base64
import json
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np

from tests.support.commands import refused, spkv
from tests.support.scores import Experiment

AWKWARD = "<b>$x$=1"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.links = set(), [], []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)


def test_the_page_is_whole_and_users_text_stays_text(tmp_path):
    experiment = Experiment(tmp_path, np.random.default_rng(0), prefix=AWKWARD)
    scores = experiment.scores()
    scores[7] = 99
    raw = experiment.archive(f"scores/{AWKWARD}.h5", scores)
    spkv("train-calibration", "--prior", 0.25, experiment.key, raw, tmp_path / "cal.h5")
    spkv("apply-calibration", tmp_path / "cal.h5", raw, tmp_path / "scores" / "calibrated.h5")
    systems = sorted((tmp_path / "scores").iterdir())
    results = ("--json-file", tmp_path / "results.json")
    spkv("eval-det", "--bootstrap", 20, "--baseline", AWKWARD, *results, experiment.key, *systems)
    (tmp_path / "about.txt").write_text("<script>title\n<i>caveat\n")
    (tmp_path / "paper" / "one").mkdir(parents=True)
    table = {"title": "<u>Table 1", "header": ["a"], "rows": [["<s>cell"]], "text_columns": 1, "notes": []}
    (tmp_path / "paper" / "one" / "table1.json").write_text(json.dumps(table))
    spkv("report", tmp_path, tmp_path / "report.html")

    page = Page(tmp_path / "report.html")
    assert not page.tags & {"b", "i", "u", "s", "script", "link"}
    assert {"<script>title", "<i>caveat", "<u>Table 1", "<s>cell", AWKWARD, "baseline"} <= set(page.texts)
    text = " ".join(page.texts)
    assert f"non-target {AWKWARD}m0 {AWKWARD}t7 99" in text
    assert "train-calibration --prior 0.25" in text
    assert re.search(r"\d\.\d\d \[\d", text)
    images = [link for link in page.links if not link.startswith("#")]
    assert [link.partition(",")[0] for link in images] == ["data:image/svg+xml;base64"] * 4
    assert AWKWARD in "".join(
        ElementTree.fromstring(base64.b64decode(images[0].partition(",")[2])).itertext()
    )


def test_results_of_other_scores_are_refused(experiment, tmp_path):
    output = tmp_path / "report.html"
    assert "not an experiment" in refused("report", tmp_path, output)
    scores = experiment.archive("scores/a.h5", experiment.scores())
    spkv("eval-det", "--json-file", tmp_path / "results.json", experiment.key, scores)
    experiment.archive("scores/a.h5", experiment.scores())
    assert "Run eval-det again" in refused("report", tmp_path, output)
    (tmp_path / "results.json").write_text("[1]")
    assert "not the output of" in refused("report", tmp_path, output)
    assert not output.exists()
    (tmp_path / "results.json").unlink()
    spkv("report", tmp_path, output)
    assert "EER %" in Page(output).texts
