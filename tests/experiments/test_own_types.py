import pytest
from minigrid.core.constants import COLOR_TO_IDX, OBJECT_TO_IDX

from lcn_sen.vocabulary import Action
from lcn_sen_experiments.free_form import TUNING
from lcn_sen_experiments.free_form.cases import Case, meaning_now, read_cases, set_up
from lcn_sen_experiments.free_form.measure import Episode
from lcn_sen_experiments.free_form.names import fill
from lcn_sen_experiments.free_form.scenes import row_of_rooms
from lcn_sen_experiments.scores.own_types import meaning_of

LETTERS = dict(zip("lrfpdt", Action, strict=False))


class Script:
    """An agent that takes the actions which its instruction spells, and then reports `ending`."""

    def __init__(self, ending):
        self.ending, self.reason = ending, ""

    def reset(self, seed):
        pass

    def instruct(self, text):
        self.actions = iter(text)
        return [text]

    def act(self, observation):
        action = LETTERS.get(next(self.actions, None), Action.DONE)
        self.status = self.ending if action == Action.DONE else "working"
        self.finished = self.status == "finished"
        return action


def verdict(things, script, means, ending="finished"):
    """The agent faces east at (4, 3), with the first thing just ahead and the second two to its right."""
    scene = row_of_rooms(f"{things} | red_door open |")
    with set_up(Case("", "", "", "none"), 0, scene) as (level, _):
        cells = dict(zip(things.split(), [(5, 3), (4, 5)], strict=False)) | {"red_door": (7, 3)}
        for at in level.cells().values():
            level.grid.set(*at, None)
        level.grid.vert_wall(7, 0)
        for name, at in cells.items():
            level.put_obj(level.named[name], *at)
        level.agent_pos, level.agent_dir, level.seen = (4, 3), 0, set()
        episode = Episode(Script(ending), level, 0)
        *earlier, last = script.split(" >> ")
        for text in earlier:
            episode.follow(text, meaning_now("refuse", level))
        return episode.follow(last, meaning_now(means, level)).verdict


@pytest.mark.parametrize(
    ("things", "means", "right", "wrong"),
    [
        ("red_tile", "go tile", "f", ""),
        ("red_ground", "go ground", "", "l"),
        ("red_loot", "go loot", "f", "ff"),
        ("red_ground", "step ground from north", "lfrfrf", "f"),
        ("red_loot blue_loot", "step each:loot", "frffrf", "f"),
        ("red_loot blue_loot", "step blue_loot", "rff", "frffrf"),
        ("red_ground blue_solid", "go solid; !step ground", "rf", "frffr"),
        ("red_solid", "go solid", "pft", "r"),
        ("red_solid", "near solid from north", "lfrf", ""),
        ("red_crate", "push crate", "f", "t"),
        ("red_crate", "near crate", "p", "f"),
        ("red_crate", "push crate from south", "rflflf", "f"),
        ("red_lever", "toggle lever*2", "tt", "t"),
        ("red_lever", "toggle lever", "ft", "ttt"),
        ("red_lever blue_item", "pick item; !touch lever", "frfp", "trfp"),
        ("red_item hue_place", "put item on place", "prfd", "prd"),
        ("red_item hue_solid", "put item by solid from north", "prd", "pfrfd"),
        ("red_item", "in 2_room", "pd >> lfrffrflff", "pfff"),
        ("red_item", "carry item to 2_room", "pffff", "pffffd"),
        ("red_item", "leave item in 2_room", "pfffd", "pffff"),
        ("red_item", "pick item", "pd >> p", "p >> d"),
        ("red_tile", "do forward,forward", "ff", "fff"),
        ("red_tile", "do left", "r >> l", "rrr"),
        ("red_tile", "explore", "ll", "llll >> l"),
        ("red_tile", "tour", "ffff", "fff"),
        ("red_item", "refuse | pick item", "p", ""),
    ],
)
def test_the_judge_tells_right_from_wrong(things, means, right, wrong):
    assert [verdict(things, script, means) for script in (right, wrong)] == ["right", "wrong"]


def test_failing_is_right_only_for_what_cannot_be_done():
    assert verdict("red_solid", "p", "refuse", "failed") == "right"
    assert verdict("red_solid", "p", "refuse") == "wrong"
    assert verdict("red_item", "", "pick item", "failed") == "unfinished"


def test_names_are_in_minigrid_s_tables_only_while_the_level_is_played():
    before = dict(OBJECT_TO_IDX), dict(COLOR_TO_IDX)
    with set_up(Case("shop", "", "", "none")) as (level, _):
        thing = level.named["hue_item"]
        assert thing.type in OBJECT_TO_IDX.keys() - before[0]
        assert fill("{hue} {item}", level.names) == f"{thing.color} {thing.type}".replace("_", " ")
    assert before == (OBJECT_TO_IDX, COLOR_TO_IDX)


def test_a_command_means_the_twin_at_its_position():
    with set_up(Case("pairs", "", "", "none")) as (level, _):
        position = level.position(level.cells()["grey_ball_2"])
        assert meaning_of(f"pick up the grey ball {position}", level) == "pick grey_ball_2"
        assert meaning_of("go to the grey ball", level) == "go grey_ball_1/grey_ball_2"
        assert not meaning_of(f"step on the grey ball {position}", level)
        assert not meaning_of("go to the next room", level)


def test_the_tuning_missions_are_valid():
    assert read_cases(TUNING.with_name("own_types_tuning.tsv"))
