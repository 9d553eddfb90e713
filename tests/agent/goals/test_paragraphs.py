import pytest
from minigrid.core.mission import MissionSpace
from minigrid.core.roomgrid import RoomGrid

from lcn_sen import Agent, InputError

PARAGRAPH = """Hello! Here is what I need today.
First, pick up the red ball. Put it next to the grey box. Then open the green door.
Walk over to the purple box. After that, grab the blue ball and drop it beside the purple box.
Open the yellow door after you go to the red key. Please fetch the green ball.
Set it down next to the red key. Close the yellow door. Finally, pick up the grey box. Thanks!"""
WANTED = [
    "hold red ball",
    "red ball by grey box",
    "open green door",
    "face purple box",
    "blue ball by purple box",
    "face red key",
    "open yellow door",
    "hold green ball",
    "green ball by red key",
    "close yellow door",
    "hold grey box",
]


class ThreeRooms(RoomGrid):
    """The yellow door is locked, and the paragraph never mentions its key."""

    def __init__(self):
        space = MissionSpace(lambda: PARAGRAPH)
        super().__init__(room_size=8, num_rows=1, num_cols=3, max_steps=600, mission_space=space)

    def _gen_grid(self, width, height):
        super()._gen_grid(width, height)
        self.add_door(0, 0, 0, "green", locked=False)
        self.add_door(1, 0, 0, "yellow", locked=True)
        rooms = ["red ball, grey box, yellow key", "purple box, blue ball, red key", "green ball"]
        for column, things in enumerate(rooms):
            for color, kind in map(str.split, things.split(",")):
                self.add_object(column, 0, kind, color)
        self.place_agent(0, 0)
        self.mission = PARAGRAPH

    def events(self, action):
        def name(thing):
            return f"{thing.color} {thing.type}"

        x, y = self.front_pos
        if action == self.actions.pickup and self.carrying:
            yield f"hold {name(self.carrying)}"
        if faced := self.grid.get(x, y):
            yield f"face {name(faced)}"
            if action == self.actions.toggle and faced.type == "door":
                yield f"{'open' if faced.is_open else 'close'} {name(faced)}"
            if action == self.actions.drop and faced.can_pickup():
                around = (self.grid.get(*cell) for cell in [(x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)])
                yield from (f"{name(faced)} by {name(other)}" for other in around if other)


@pytest.mark.parametrize("seed", range(8))
def test_a_paragraph_is_carried_out_in_order(lcn, sen, seed):
    env, agent = ThreeRooms(), Agent(lcn, sen)
    observation, _ = env.reset(seed=seed)
    events, truncated = [], False
    while not (agent.finished or truncated):
        observation, _, _, truncated, _ = env.step(action := agent.act(observation))
        events += env.events(action)
    remaining = iter(events)
    assert [entry for entry in WANTED if entry not in remaining] == []
    assert agent.finished
    assert (env.carrying.color, env.carrying.type) == ("grey", "box")


@pytest.mark.parametrize(
    ("mission", "room", "is_open"),
    [
        ("Open the green door.", 0, True),
        ("Go through the green door.", 1, True),
        ("Open the green door. Go through it and close it behind you.", 1, False),
        ("Walk through the yellow door.", 2, True),
        ("Go to the next room.", 1, True),
        ("Open the green door and pick up the ball behind it.", 1, True),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_going_through_a_door_is_more_than_opening_it(lcn, sen, seed, mission, room, is_open):
    env, agent = ThreeRooms(), Agent(lcn, sen)
    observation, truncated = env.reset(seed=seed)[0], False
    while (action := agent.act(observation | {"mission": mission})) is not None and not agent.finished:
        observation, _, _, truncated, _ = env.step(action)
        assert not truncated
    assert env.room_from_pos(*env.agent_pos) is env.get_room(room, 0)
    assert env.get_room(0, 0).doors[0].is_open == is_open


@pytest.mark.parametrize(
    ("mission", "cause"),
    [
        ("Put the red ball to the left of the blue box.", "cannot carry out 'left'"),
        ("Put the key between the ball and the box.", "cannot carry out 'between'"),
        ("Open the third door.", "which thing is meant by 'third'"),
    ],
)
def test_what_would_be_misread_is_refused(lcn, sen, mission, cause):
    with pytest.raises(InputError, match=cause):
        Agent(lcn, sen).act(ThreeRooms().reset(seed=0)[0] | {"mission": mission})
