"""What the compiled loops know of each episode's agent, as places in a row of integers."""

# SEEN counts the cells written so far, and SIGHT is the side of its view. UNREST counts down the steps since
# something last moved by itself. ORIGIN and FACED are its cell and the tile ahead before the last action.
# STEP counts its views. HIDES_HANDS says that they do not show what it carries.
CELL, HEADING, FLAGS, CARRIED, LAST_FLOOR, SEEN, SIGHT, UNREST, ACTION, ORIGIN, FACED = range(11)
WEST, EAST, NORTH, SOUTH, WIDTH, HEIGHT, STEP, HIDES_HANDS = range(11, 19)
# Where whole grids are given: what is shown of the next step, the cell and right turns that it has led to,
# and the agent's pose in the latest grid.
SHOWN, SHOWN_CELL, SHOWN_TURNS, GRID_X, GRID_Y, GRID_HEADING, FIELDS = range(19, 26)
REPORTED = WEST
"""A report is the row, the span of its changes, and the fields before this."""

# What a step brought. REPLACED: the level took another action than the one told. REBUILT: a wall or door
# changed. LOST: the map was begun again. TOUCHED: the action was aimed at a thing. DISPLACED: a step did not
# end in the next cell.
MOVED, REBUILT, REPLACED, LOST, LEFT_DOORWAY, CROSSED, PICKED, DROPPED, TOGGLED, REFUSED = (
    1 << bit for bit in range(10)
)
UNPACKED, TOUCHED, DISPLACED = (1 << bit for bit in range(10, 13))
