"""The table of verbs, and what a set of weights knows of it."""

from lcn_sen.skills.abilities import Abilities, abilities_of
from lcn_sen.skills.table import SKILLS, EventType, Skill

__all__ = ["SKILLS", "Abilities", "EventType", "Skill", "abilities_of"]
