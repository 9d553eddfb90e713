import pytest
from click.testing import CliRunner

from lcn_sen import InputError
from lcn_sen_experiments.free_form import TUNING, measure_free_form
from lcn_sen_experiments.free_form.__main__ import main
from lcn_sen_experiments.free_form.cases import Case, read_cases
from lcn_sen_experiments.free_form.measure import play

BALL_THEN_DOOR = "pick up the purple ball, then go to the yellow door"
BOTH_KEYS = "go to the grey key, then go to the green key"
BOTH_DOORS = "open the yellow door, then open the green door"
NONSENSE = "qzx vvk wjq"


def write(folder, *rows):
    path = folder / "missions.tsv"
    path.write_text("\n".join(["# Model-written.", *map("\t".join, [Case._fields, *rows])]))
    return path


@pytest.mark.parametrize(
    ("scene", "mission", "true", "false"),
    [
        ("room", "pick up the red ball", "pick red_ball", "pick purple_ball"),
        ("room", "pick up the red ball", "pick ball", "go red_ball"),
        ("room", "pick up the red ball", "go red_ball; ?pick red_ball", "pick each:ball"),
        ("room", "pick up the red ball", "pick key | pick ball", "none"),
        ("room", "go to the red ball", "go red_ball; ?pick red_ball", "none"),
        ("room", "open the green door", "open green_door", "open green_door; !touch green_key"),
        ("room", "open the yellow door", "open door", "go yellow_door"),
        ("room", BALL_THEN_DOOR, "pick purple_ball; go yellow_door", "go yellow_door; pick purple_ball"),
        ("room", BALL_THEN_DOOR, "go yellow_door & pick purple_ball", "go yellow_door"),
        ("room", BOTH_KEYS, "go each:key", "go grey_key"),
        ("room", BOTH_DOORS, "open green_door+yellow_door", "open green_door/yellow_door"),
        ("room", "put the grey key next to the purple ball", "put grey_key by ball", "pick grey_key"),
        ("room", "pick up the grey key, then put it down", "drop grey_key", "put grey_key by green_door"),
        ("twins", "pick up the blue ball on your left", "pick blue_ball_left", "pick blue_ball_right"),
        ("twins", "close the green door", "close green_door", "open green_door"),
        ("twins", "open the red door", "unpack purple_box; open red_door", "open yellow_door"),
        ("house", "go through the purple door", "through purple_door", "through blue_door"),
        ("door_red", "go to the goal", "pick key; open door; through door; goal", "open door"),
    ],
)
def test_a_mission_is_right_by_its_meaning_and_wrong_by_another(lcn, sen, scene, mission, true, false):
    verdicts = [play(lcn, sen, Case(scene, "plain", mission, means)).verdict for means in (true, false)]
    assert verdicts == ["right", "wrong"]


def test_one_key_is_either_the_nearest_or_the_farthest(lcn, sen):
    cases = [
        Case("room", "plain", "go to the grey key", f"go {rank}:key") for rank in ("nearest", "farthest")
    ]
    assert {play(lcn, sen, case).verdict for case in cases} == {"right", "wrong"}


def test_verdicts_are_counted_and_a_refusal_is_right_only_for_no_request(tmp_path):
    path = write(
        tmp_path,
        ("room", "plain", r"pick up the red ball\ngo to the grey key", "pick red_ball; go grey_key"),
        ("room", "plain", "pick up the blue ball", "pick red_ball"),
        ("room", "noise", NONSENSE, "pick red_ball"),
        ("house", "noise", NONSENSE, "none"),
    )
    results = measure_free_form(path)
    assert results["totals"] == {"missions": 4, "right": 2, "refused": 1, "wrong": 0, "unfinished": 1}
    assert results["kinds"]["noise"]["refused"] == 1
    assert [miss["verdict"] for miss in results["misses"]] == ["unfinished", "refused"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (("attic", "plain", "x", "goal"), "no scene"),
        (("room", "plain", "x", "pick blue_ball"), "has no 'blue_ball'"),
        (("room", "plain", "x", "lift red_ball"), "not an interaction"),
        (("room", "plain", "x", "open red_ball"), "does not suit"),
        (("room", "plain", "x", "?go red_ball"), "asks for nothing"),
        (("room", "plain", "x"), "four fields"),
        (("room", "plain", "hello", "none"), "already has"),
    ],
)
def test_a_faulty_line_is_named(tmp_path, row, cause):
    with pytest.raises(InputError, match=f":4: .*{cause}"):
        read_cases(write(tmp_path, ("room", "no request", "hello", "none"), row))


def test_a_spreadsheet_s_utf_8_is_read_and_another_encoding_is_refused(tmp_path):
    path = write(tmp_path, ("room", "no request", "hello", "none"))
    text = path.read_text("utf-8")
    path.write_text(text, "utf-8-sig")
    assert [case.mission for case in read_cases(path)] == ["hello"]
    path.write_text(text, "utf-16")
    with pytest.raises(InputError, match="save the file as UTF-8"):
        read_cases(path)


def test_the_tuning_missions_are_valid():
    assert "all valid" in CliRunner().invoke(main, [str(TUNING), "--check"]).output
