"""Says in a few sentences what a review comes to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from govern.review.changes import EVERYONE, Aspect, Change, Direction, Who
from govern.review.reports.findings import group_names, is_group, is_of_callers
from govern.review.reports.review import DIRECTIONS, Review
from govern.review.reports.wording import count, joined

# For widened, changed and narrowed. `{s}` is the verb's ending where `{who}` is one.
_OF_CALLERS: dict[Aspect, tuple[str, str, str]] = {
    "select": ("{who} gain{s} {what}", "{who} may gain or lose {what}", "{who} lose{s} {what}"),
    "write": (
        "{who} gain{s} rights to write to {what}",
        "{who} get{s} other rights to write to {what}",
        "{who} lose{s} rights to write to {what}",
    ),
    "mask": ("{who} see{s} more of {what}", "{who} see{s} {what} differently", "{who} see{s} less of {what}"),
    "filter": (
        "{who} see{s} more rows of {what}",
        "{who} see{s} other rows of {what}",
        "{who} see{s} fewer rows of {what}",
    ),
    "role": ("{who} gain{s} a role in requests or the console", "", "{who} lose{s} a role in requests or the console"),
    "function": ("{who} may tokenize more", "{who} may tokenize differently", "{who} may tokenize less"),
}
_OF_DATA: dict[Aspect, tuple[str, str, str]] = {
    "protection": ("less protection for {what}", "other protection for {what}", "more protection for {what}"),
    "erasure": (
        "erasure leaves more in {tables}",
        "erasure works differently in {tables}",
        "erasure leaves less in {tables}",
    ),
    "retention": (
        "data is kept longer in {tables}",
        "data may be kept longer in {tables}",
        "data is kept less long in {tables}",
    ),
    "function": ("{number} admitted", "", "{number} no longer admitted"),
    "source": ("{number} added", "{number} removed or moved", ""),
    "setting": ("{number} relaxed", "{number} edited", "{number} tightened"),
    "base": ("", "the base is faulty, so nothing is proven", ""),
}
_VERDICTS: dict[Direction, tuple[str, str]] = {  # where some caller is touched, and where none is
    "widened": ("This change widens access", "This change weakens safeguards"),
    "changed": ("This change may widen access", "This change may weaken safeguards"),
    "narrowed": ("This change only narrows access", "This change only tightens safeguards"),
}


def verdict(review: Review) -> str:
    found = "No change in access or safeguards"
    if review.changes:
        gravest = review.changes[0].direction
        is_access = any(is_of_callers(change) for change in review.changes if change.direction == gravest)
        found = _VERDICTS[gravest][not is_access]
    if not review.unread:
        return found
    unread = f"Incomplete: {count(len(review.unread), 'source')} could not be read"
    return f"{unread}. {found}" if review.may_widen else unread


def sentences(changes: Sequence[Change], direction: Direction) -> Iterator[str]:
    """One for each aspect. They hold no text of a user's."""
    alike: dict[tuple[Aspect, bool], list[Change]] = defaultdict(list)
    for change in changes:
        alike[change.aspect, is_of_callers(change)].append(change)
    for (aspect, of_callers), each in alike.items():
        targets = {
            target for listed in {id(change.targets): change.targets for change in each}.values() for target in listed
        }
        tables = count(len({target.table for target in targets}), "table")
        columns = sum(target.column is not None for target in targets)
        who = _callers(each)
        yield (_OF_CALLERS if of_callers else _OF_DATA)[aspect][DIRECTIONS.index(direction)].format(
            who=who,
            s="s" if who in ("1 user", "1 group") else "",
            what=f"{count(columns, 'column')} in {tables}" if columns else tables,
            tables=tables,
            number=count(len(each), aspect),
        )


def _callers(changes: Sequence[Change]) -> str:
    callers = {who for listed in {id(change.who): change.who for change in changes}.values() for who in listed}
    users = {who.name for who in callers if not is_group(who)}
    groups = {who for who in callers if is_group(who)}
    whole = {who.name for who in groups if not who.when and who.name != EVERYONE and "+" not in who.name}
    phrases = [count(len(names), noun) for names, noun in ((users, "user"), (whole, "group")) if names]
    if any(who.name == EVERYONE for who in groups):
        phrases.append("undeclared callers")
    elif others := {who.name for who in groups if whole.isdisjoint(f"group:{each}" for each in group_names(who))}:
        parts = {each for name in others for each in group_names(Who(name))}
        phrases.append(f"some members of {count(len(parts), 'group')}")
    return joined(phrases)
