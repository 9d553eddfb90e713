import json
from pathlib import Path

import pytest

from lcn_sen import Lcn, Sen
from lcn_sen_experiments.tables import tables

ROOT = Path(__file__).parents[2]
RESULTS = ROOT / "experiments" / "results"


def test_the_docs_show_the_raw_results():
    page = "".join((ROOT / "docs" / name).read_text("utf-8") for name in ("results.md", "operations.md"))
    assert [name for name, table in tables(RESULTS).items() if table not in page] == []


@pytest.mark.parametrize("path", sorted(RESULTS.glob("*-*.json")), ids=lambda path: path.stem)
def test_the_results_are_those_of_the_shipped_weights(path):
    recipe = path.stem.split("-")[1]
    shipped = {"lcn": Lcn.pretrained(recipe).version, "sen": Sen.pretrained(recipe).version}
    assert json.loads(path.read_text())["weights"] == shipped
