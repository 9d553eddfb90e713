"""Table I of Li et al. (2022), with the tasks in the order of `TEST_EPISODES`."""

TEST_EPISODES = {"three-room": 3000, "five-room": 8000, "nine-room": 15_000, "random-nine-room": 15_000}
STEPS = ("20 to 38", "32 to 68", "44 to 98", "44 to 98")
LCN_SEN = ("79 ± 14", "35 ± 15", "28 ± 13", "6 ± 8")
SUCCESS = {
    **dict.fromkeys(("STOCHASTIC", "VANILLA-RL", "SHAPING"), ("< 0.001", "< 0.0001", "< 0.0001", "< 0.0001")),
    **dict.fromkeys(("HIRO-ORI", "HIRO-INS", "OC4-ORI", "OC4-INS"), ("< 1",) * 4),
    "HIRO-PRE": ("39 ± 17", "5 ± 10", "< 1", "< 1"),
    "OC4-PRE": ("22 ± 11", "< 1", "< 1", "< 1"),
    "FLAT": ("19 ± 14", "1 ± 5", "< 1", "< 1"),
    "LCN-SEN paper": LCN_SEN,
}
"""In percent."""
