"""The fewest actions that reach a goal square, by breadth-first search over minigrid's own rules."""

from collections import deque

STEPS = (1, 0), (0, 1), (-1, 0), (0, -1)


def fewest_actions(level):
    """For levels whose only objects are doors and keys. A state holds the pose, the key and what is gone."""
    start = (tuple(level.agent_pos), level.agent_dir, None, frozenset())
    lengths, queue = {start: 0}, deque([start])
    while queue:
        place, heading, key, gone = state = queue.popleft()
        ahead = place[0] + STEPS[heading][0], place[1] + STEPS[heading][1]
        thing = None if ahead in gone else level.grid.get(*ahead)
        following = [(place, (heading + turn) % 4, key, gone) for turn in (1, 3)]
        if thing is None:
            following.append((ahead, heading, key, gone))
        elif thing.type == "goal":
            return lengths[state] + 1
        elif thing.type == "key" and not key:
            following.append((place, heading, thing.color, gone | {ahead}))
        elif thing.type == "door" and (not thing.is_locked or key == thing.color):
            following.append((place, heading, key, gone | {ahead}))
        for later in following:
            if later not in lengths:
                lengths[later] = lengths[state] + 1
                queue.append(later)
    raise AssertionError("the goal cannot be reached")
