"""A run's rules over time: which of its episodes first showed each, and when each was dropped."""

from lcn_sen.knowledge.learning import Knowledge
from lcn_sen.knowledge.sentences import SURE, Statement, statements
from lcn_sen.limits import MAX_FINDINGS
from lcn_sen.model.model import Model
from lcn_sen.model.terms import implied
from lcn_sen.records import DroppedRule, Finding, Run


def stated_in_run(knowledge: Knowledge, played: int) -> list[Statement]:
    """Knowledge also counts the episodes of the runs that it was recalled from. These are taken off."""

    def in_run(rule: Finding) -> Finding:
        episode = rule.episode and rule.episode - (knowledge.episodes - played)
        return rule._replace(episode=episode) if episode > 0 else rule._replace(episode=0, step=0)

    return [statement._replace(finding=in_run(statement.finding)) for statement in statements(knowledge)]


def revised(
    run: Run, before: Knowledge, after: Knowledge, played: int
) -> tuple[tuple[Finding, ...], tuple[DroppedRule, ...]]:
    """The rules and the dropped rules after a batch. One that is only reworded is not dropped."""
    # The first trial of a rule may since have given way to later ones.
    earlier = {rule.sentence: rule for rule in (*(entry.rule for entry in run.dropped_rules), *run.rules)}
    rules = {
        rule.sentence: rule._replace(episode=old.episode, step=old.step) if old else rule
        for rule, *_ in stated_in_run(after, played)
        for old in [earlier.get(rule.sentence)]
    }
    dropped = [entry for entry in run.dropped_rules if entry.rule.sentence not in rules]
    if not run.rules or any(rule.sentence not in rules for rule in run.rules):
        dropped += (
            DroppedRule(earlier.get(old.finding.sentence, old.finding), played)
            for old in stated_in_run(before, run.episodes)
            if old.finding.sentence not in rules
            and not (before.drops == after.drops and _holds(old, after.model))
        )
    return tuple(rules.values()), tuple(dropped[-MAX_FINDINGS:])


def _holds(statement: Statement, model: Model) -> bool:
    facts = implied(statement.conditions)
    return statement.effects <= {
        rule.effect
        for rule in model.rules(statement.trigger)
        if rule.trigger.covers(statement.trigger)
        and rule.is_sure
        and rule.chance >= SURE
        and all(fact in facts for fact in rule.conditions)
    }
