"""§3: the classes of heads."""

from numpy.random import Generator

from holdsup import Check, Floats, Head, claim, stats

from . import paper
from .heads import HeadClass, Sweep, top
from .sentences import Sentences
from .task import Ablated, Task

pytestmark = paper.SUITE.mark


@claim("ioi.movers.identity", kind="figure", published=paper.MOVERS_FOUND, own_only=True)
def test_name_movers_are_found(movers: HeadClass, check: Check) -> None:
    """The three heads that give most to the logit difference directly are 9.9, 9.6 and 10.0 (how many are)."""
    found = top(movers.effects.mean(-1), 3)
    check(_agreement(found, paper.NAME_MOVERS), found=found).at_least(3)


@claim("ioi.movers.negative_identity", kind="figure", published=paper.NEGATIVES_FOUND, own_only=True)
def test_negative_name_movers_are_found(movers: HeadClass, check: Check) -> None:
    """The two heads that take most from it directly are 10.7 and 11.10 (how many are)."""
    found = top(-movers.effects.mean(-1), 2)
    check(_agreement(found, paper.NEGATIVE_MOVERS), found=found).at_least(2)


@claim("ioi.movers.attention", kind="figure", published=paper.MOVER_ATTENTION)
def test_name_movers_attend_to_the_indirect_object(movers: HeadClass, check: Check) -> None:
    """From the last token, the name movers attend mostly to the indirect object."""
    check(stats.mean(movers.attention), heads=movers.leaders).at_least(0.59)


@claim("ioi.movers.write", kind="effect", published=paper.DIRECT_EFFECT)
def test_three_heads_write_the_answer(movers: HeadClass, check: Check, rng: Generator) -> None:
    """Three heads raise the logit difference directly, also on names that played no part in choosing them."""
    found = top(movers.ranking, 3)
    _is_positive(movers.held_out(found), found, check, rng)


@claim("ioi.movers.oppose", kind="effect", published=paper.DIRECT_EFFECT)
def test_two_heads_write_against_the_answer(movers: HeadClass, check: Check, rng: Generator) -> None:
    """Two heads lower the logit difference directly, also on other names (by how much)."""
    found = top(-movers.ranking, 2)
    _is_positive(-movers.held_out(found), found, check, rng)


@claim("ioi.inhibition.identity", kind="figure", published=paper.INHIBITORS_FOUND, own_only=True)
def test_s_inhibition_heads_are_found(inhibitors: HeadClass, check: Check) -> None:
    """The four heads that give most through the name movers' queries are 7.3, 7.9, 8.6 and 8.10 (how many are)."""
    found = top(inhibitors.effects.mean(-1), 4)
    check(_agreement(found, paper.S_INHIBITORS), found=found).at_least(4)


@claim("ioi.inhibition.attention", kind="figure", published=paper.INHIBITOR_ATTENTION)
def test_s_inhibition_heads_attend_to_the_subject(inhibitors: HeadClass, check: Check) -> None:
    """From the last token, the S-inhibition heads attend mostly to the subject's second mention."""
    check(stats.mean(inhibitors.attention), heads=inhibitors.leaders).at_least(0.51)


@claim("ioi.inhibition.steers_movers", kind="effect", published=paper.INHIBITION)
def test_four_heads_steer_the_name_movers(inhibitors: HeadClass, check: Check, rng: Generator) -> None:
    """Four heads raise the logit difference through the name movers' queries, also on other names."""
    found = top(inhibitors.ranking, 4)
    _is_positive(inhibitors.held_out(found), found, check, rng)


@claim("ioi.backup.drop", kind="figure", published=paper.KNOCK_OUT_DROP)
def test_the_task_survives_without_name_movers(
    sentences: Sentences, task: Task, knock_out: Ablated, check: Check
) -> None:
    """Knocking out the name movers costs little of the logit difference (the share that is lost)."""
    kept = stats.ratio_of_means(sentences.by_pair(knock_out.differences), sentences.by_pair(task.differences))
    check(kept.complement()).at_most(0.05)


@claim("ioi.backup.identity", kind="figure", published=paper.BACKUPS_FOUND, own_only=True)
def test_backup_heads_are_found(backups: Sweep, check: Check) -> None:
    """After the knock-out, the eight other heads with the largest direct effects are the paper's (how many are)."""
    found = top(abs(backups.effects.mean(-1)), 8, paper.NAME_MOVERS + paper.NEGATIVE_MOVERS + paper.S_INHIBITORS)
    check(_agreement(found, paper.BACKUPS), found=found).at_least(8)


@claim("ioi.backup.take_over", kind="effect", published=paper.TAKE_OVER)
def test_backup_heads_take_over(
    movers: HeadClass, inhibitors: HeadClass, backups: Sweep, check: Check, rng: Generator
) -> None:
    """Eight other heads give more directly once the name movers are knocked out, also on other names."""
    found = top(backups.ranking, 8, [*movers.leaders, *top(-movers.ranking, 2), *inhibitors.leaders])
    _is_positive(backups.held_out(found) - movers.held_out(found), found, check, rng)


def _agreement(found: list[Head], papers: list[Head]) -> float:
    return len(set(found) & set(papers))


def _is_positive(by_pair: Floats, heads: list[Head], check: Check, rng: Generator) -> None:
    check(stats.mean(by_pair), heads=heads).beats_control(stats.sign_flip_test(by_pair, rng))
