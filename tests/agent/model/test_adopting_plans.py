import pytest

from lcn_sen.knowledge.learning import Experience, Knowledge
from lcn_sen.model.terms import END, SUCCESS, Sort, Task, Trial, Trigger
from lcn_sen.vocabulary import Color, Kind, Verb


@pytest.mark.parametrize(("kind", "kept"), [(Kind.BALL, 1), (Kind.KEY, 0)])
def test_what_failed_before_one_last_step_is_not_held_against_another(kind, kept):
    old, new = (Trigger(Verb.PICK_UP, Sort(one, Color.RED)) for one in (Kind.BALL, kind))
    known = Knowledge(proven=Task(old), plan=Task(old), refuted=((),))
    later = known.after([Experience(True, False, 5, [Trial(new, (), (END, SUCCESS))])])
    assert later.proven.trigger.covers(new)
    assert len(later.refuted) == kept
