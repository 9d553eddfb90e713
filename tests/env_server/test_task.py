import subprocess
import sys
from pathlib import Path

import pytest

import lcn_sen_env
from lcn_sen import InputError
from lcn_sen_env import load_task
from lcn_sen_env.tasks.task_file import Task

CLEAN = (Path(lcn_sen_env.__file__).parent / "tasks" / "three-room.toml").read_text()


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "my task.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_task(path)

    return load


def test_the_built_in_tasks_keep_their_digests():
    """Stored solutions are found by these."""
    assert {name: load_task(name).digest() for name in lcn_sen_env.BUILT_IN} == {
        "three-room": "fde9305363973e47",
        "five-room": "089466b3e16bc21b",
        "nine-room": "1d73ebdd344b0430",
        "random-nine-room": "022a9e07271b2906",
    }
    assert load_task("LcnSen/NineRoom-v0") == load_task("nine-room")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("grey box", " Gray   BOX ").replace('"red"', '"Red"'),
        CLEAN.replace(" = ", "\t=").replace("# Two", "# Zwei Türen:"),
        "format = 1\nshuffle_colors = false\n" + CLEAN,
    ],
)
def test_files_as_people_save_them_give_the_same_task(load, content):
    assert load(content).digest() == load_task("three-room").digest()


def test_an_accent_is_the_same_composed_or_not(load):
    composed, decomposed = (load(CLEAN.replace("three-room", name)) for name in ("caf\u00e9", "cafe\u0301"))
    assert (decomposed.name, decomposed.digest()) == ("caf\u00e9", composed.digest())


def test_an_edit_changes_the_digest(load):
    assert load(CLEAN.replace("green ball", "blue ball")).digest() != load_task("three-room").digest()


def test_a_task_survives_json():
    task = load_task("random-nine-room")
    assert Task.model_validate_json(task.model_dump_json()) == task


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("max_steps = 152", "max_steps = ", r"not valid TOML.*line 3"),
        ("max_steps = 152", "", "max_steps: Field required"),
        ("max_steps", "max_step", "max_step: there is no such field"),
        pytest.param("152", "9" * 5000, "not valid TOML", id="huge number"),
        ('["red key", "blue key", "green ball"]', '"red key"', r"rooms\[0\].objects: should be a list"),
        ("152", "true", "max_steps: .*integer"),
        ("152", "10001", "max_steps: .*10000"),
        ("152", "4", "max_steps: unsolvable"),
        ("name =", "format = 2\nname =", "format: Input should be 1"),
        ('"three-room"', '"a\\u001b[2J"', "name:"),
        ("start = [0, 0]", "start = [5, 5]", r"start: there is no room at \[5, 5\]"),
        ("start = [0, 0]", "start = [0]", r"start: should be \[column, row\]"),
        ("at = [2, 0]", "at = [1, 0]", r"rooms\[2\].at: there is already a room"),
        ("at = [2, 0]", "at = [128, 0]", r"rooms\[2\].at: .*out of range"),
        ("grey box", "pink box", r"rooms\[1\].objects\[2\]: 'pink' is not a color"),
        ("grey box", "grey cat", r"rooms\[1\].objects\[2\]: 'grey cat' is not an object"),
        ("grey box", "grey door", r"rooms\[1\].objects\[2\]: .*belongs under `doors`"),
        ('"grey box"', '"grey box", ' * 7, r"rooms\[1\].objects: .*at most 8"),
        ('object = "purple ball"', 'object = "red ball"', "goal.object: .*holds no red ball"),
        ("red box", "purple ball", "goal.object: ambiguous"),
        ("[[1, 0], [2, 0]]", "[[0, 0], [2, 0]]", r"doors\[1\].between: .*share no wall"),
        ("[[1, 0], [2, 0]]", "[[1, 0], [1, 1]]", r"doors\[1\].between: there is no room at \[1, 1\]"),
        ("[[1, 0], [2, 0]]", "[[1, 0], [0, 0]]", r"doors\[1\].between: .*already have a door"),
        ('color = "yellow"', 'color = "red"', r"doors\[1\].color: ambiguous.*\[1, 0\].*two red doors"),
        ("locked = true", 'locked = "no"', r"doors\[0\].locked: .*boolean"),
        ("yellow key", "blue key", r"unsolvable.*doors\[1\] is locked and no yellow key"),
        ("  { between = [[1, 0]", "#", "unsolvable.*no chain of doors"),
        ("name =", 'opened_by = { red = "green" }\nname =', r"unsolvable.*doors\[0\].*no green key"),
    ],
)
def test_a_mistake_is_named_with_its_place(load, old, new, message):
    assert old in CLEAN
    with pytest.raises(InputError, match=rf"my task\.toml: .*{message}"):
        load(CLEAN.replace(old, new))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("utf-16"), "save the file as UTF-8"),
        ("#" * 70_000, "at most 64 KiB"),
        ("a = " + "[" * 5000, "not valid TOML"),
        (CLEAN.replace("rooms = [", "rooms = [" + "{ at = [0, 0] }," * 128), "rooms: .*at most 128"),
    ],
    ids=["utf-16", "large", "nested", "many rooms"],
)
def test_unreadable_and_oversized_files_are_refused(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


DOTS = "a." * 20
LONG_KEYS = {
    "key": "a." * 32_000 + "a = 1",
    "header": "[" + "a." * 32_000 + "a]",
    "array header": f"[[{DOTS}a]]",
    "inline table": f"x = [{{ y = '#', {DOTS}a = 1 }}]",
    "quoted parts": """"a#\\"".'\\'."".""" * 3000 + "a = 1",
    "spaces": "a \t. " * 10_000 + "a = 1",
    "many keys": "\n".join(f"k{number}" + ".a" * 500 + " = 1" for number in range(60)),
    "after four quotes": f'''x = {{ y = """"a"""", {DOTS}a = "" }}''',
    "after a literal": f"""x = {{ y = '''"\\'''', {DOTS}a = '' }}""",
    "after a backslash": f"""x = {{ y = "\\\\", {DOTS}a = "" }}""",
}


@pytest.mark.parametrize("name", LONG_KEYS)
def test_a_long_dotted_key_is_refused_with_its_line(load, name):
    with pytest.raises(InputError, match="line 4: a dotted key may have at most 8 parts"):
        load(f"# it's \"\"\"\r\nmission = '''\n'''\n{LONG_KEYS[name]}")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_longest_keys_take_little_memory():
    code = """if True:
        import resource
        from lcn_sen_env.tasks.task_file import MAX_KEY_PARTS, parse_task
        cap = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + 100 * 2**20
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        for keys, dots in (1, 32_000), (2900, MAX_KEY_PARTS - 1):
            try:
                parse_task("".join(f"k{number}{'.a' * dots}=1\\n" for number in range(keys)), "t")
            except ValueError as error:
                print(str(error)[:23])
    """
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.splitlines() == ["t: line 1: a dotted key", "t: name: Field required"]


@pytest.mark.parametrize("quotes", ['"', "'", '"""', "'''"])
def test_dots_in_drawings_missions_and_comments_are_no_keys(load, quotes):
    task = load(
        f"# {DOTS}\nname = 'dots'\nmax_steps = 99 # it's {DOTS}\nmission = {quotes}{DOTS}{quotes}\n"
        f"legend.a = 'red ball'\ngoal . 'object' = 'blue key'\nlegend.\"k\" = 'blue key'\n"
        f"drawing = '''\n{'#' * 44}\n#>k{DOTS}#\n#..{'.' * 40}#\n{'#' * 44}\n'''"
    )
    assert (task.mission, task.size) == (DOTS, (44, 4))


def test_an_unknown_task_lists_the_built_in_ones(tmp_path):
    with pytest.raises(InputError, match=r"no such file.*nine-room"):
        load_task("ten-room")
    with pytest.raises(InputError, match="directory"):
        load_task(tmp_path)
