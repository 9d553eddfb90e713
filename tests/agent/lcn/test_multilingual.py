"""The shipped multilingual weights on their real encoder, which the first run downloads."""

import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from lcn_sen import Lcn
from lcn_sen.lcn.reader import learner
from lcn_sen_cli import main

pytestmark = pytest.mark.encoder

# Each line is a sentence, "=", and the missions that mean it.
MISSIONS = """
    pick up the red key = Ramasse la clé rouge. | Recoge la llave roja.
    pick up the red key = Nimm den roten Schlüssel. | 捡起红色的钥匙。
    open the blue door = Ouvre la porte bleue | Abre la puerta azul | Öffne die blaue Tür | 打开蓝色的门
    close the green door = Ferme la porte verte | Cierra la puerta verde
    close the green door = Schließe die grüne Tür | 关上绿色的门
    go to the grey box = Va vers la boîte grise | Ve a la caja gris
    go to the grey box = Geh zur grauen Kiste | 走到灰色的盒子那里
    pick up the yellow ball = Peux-tu prendre la balle jaune ? | ¿Puedes recoger la pelota amarilla?
    put the red ball next to the blue box = Mets la balle rouge à côté de la boîte bleue
    put the red ball next to the blue box = Pon la pelota roja al lado de la caja azul
    put the red ball next to the blue box = Leg den roten Ball neben die blaue Kiste
    put the red ball next to the blue box = 把红色的球放在蓝色的盒子旁边
    pick up a key; open a door = Prends la clé, puis ouvre la porte.
    pick up a key; open a door = Nimm den Schlüssel und öffne die Tür.
    = Où est la clé ? | N'ouvre pas la porte. | No abras la puerta. | Ist die Tür offen? | 不要开门。
"""


def invoke(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def multilingual():
    return Lcn.pretrained("multilingual")


@pytest.mark.parametrize("line", MISSIONS.strip().splitlines())
def test_other_languages_are_read(multilingual, line):
    meaning, missions = map(str.strip, line.split("="))
    for mission in missions.split(" | "):
        assert "; ".join(multilingual.read([mission])[0].sentences()) == meaning, mission


def test_the_documented_example_is_read():
    page = (Path(__file__).parents[3] / "docs" / "languages.md").read_text("utf-8")
    mission, shown = re.search(r'lcn-sen read "(.*)" --weights multilingual\n([^$`]*)', page).groups()
    assert invoke("read", mission, "--weights", "multilingual") == shown


def test_the_agent_s_own_sentences_are_grounded():
    run = json.loads(invoke("run", "three-room", "--episodes", 20, "--weights", "multilingual", "--json"))
    assert run["successes"] >= 15
    assert len(run["trajectory"]) == 5


def test_the_shipped_weights_can_be_fine_tuned(tmp_path, monkeypatch):
    monkeypatch.setattr(learner, "SORTED_BATCHES", 1)
    invoke("train", "lcn", "--from", "multilingual", "--episodes", 128, "--device", "cpu", "--out", tmp_path)
    assert "open the blue door" in invoke("read", "Ouvre la porte bleue", "--weights", tmp_path)
