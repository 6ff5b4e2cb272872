"""Words the policy files of a new project."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from govern.init.inventory import Item, Line, take_inventory
from govern.init.proofs import tests_file
from govern.init.subjects import name_subjects
from govern.scan.findings import DESCRIPTIONS, Pii
from govern.scan.scanning import Scan
from govern.scan.yaml_text import Data, block, can_enter, flow, scalar, table_key
from proxy.access import MaskKind

_PEOPLE = """\
# Who can call. These three are examples: put your own people here, and in tests.yaml.
# Nobody can log in until `govern passwd USER` gives them a password.
groups:
  analysts: [staff] # every analyst is staff
  privacy: [staff]

users:
  analyst: {groups: [analysts]}
  # A purpose counts only once it is stated, with SET govern.purpose = 'privacy-request'.
  steward: {groups: [privacy], purposes: [privacy-request]}
  stranger: {groups: []}

# Who may do what in the console. `govern passwd steward` lets its first user in.
roles:
  view: &privacy [{for: {groups: privacy}}]
  submit: *privacy
  approve: *privacy
  purge: *privacy
  hold: *privacy
  export: *privacy
  browse: *privacy
  explain: *privacy
  audit: *privacy
"""
_GRANTS = """\
# Who may read which tables. Nothing is allowed until it is granted, so a new table is closed until it is tagged.
grants:
  internal:
    - {allow: [select], for: {groups: staff}}
"""
_MASKS = """\
# What a reader gets in place of a value. The most specific rule counts, and in it the first exception that matches.
masks:
  # A column that tables.yaml does not list is NULL, so a new column is private from its first day.
  unclassified: {mask: nullify}

  pii:
    mask: nullify
    except:
      - &privacy-request {for: {groups: privacy, purpose: privacy-request}, mask: clear}

  # No purpose calls for a password.
  pii.credential: {mask: nullify}
"""
_FOR_ANALYSTS = {
    Pii.EMAIL: (MaskKind.HASH, "equal addresses give equal hashes, so counts and joins work"),
    Pii.BIRTH_DATE: (MaskKind.YEAR, "1 January of the year"),
}
_TABLES = """\
# Where the tags are. `govern init` guessed them, so read every line before you rely on it.
# `[]` shows a column to everyone who may read its table. A column that is not listed is NULL.
"""


def policy_files(scan: Scan) -> dict[str, str]:
    """By file name."""
    items = take_inventory(scan)
    subjects = name_subjects(items)
    masks = {tag: mask for tag, (mask, _) in _FOR_ANALYSTS.items() if _fits_all(mask, tag, items)}
    files = {
        "tags.yaml": _text(_tags(subjects)),
        "tables.yaml": _TABLES + _text(_tables(scan, items)),
        "people.yaml": _PEOPLE,
        "grants.yaml": _GRANTS,
        "masks.yaml": _MASKS + _text(_masks(masks)),
        "tests.yaml": tests_file(scan.source, items, masks),
    }
    if subjects:
        files["subjects.yaml"] = "# The kinds of person that the data is about.\n" + _text(
            block({"subjects": subjects})
        )
    return files


def _text(lines: Iterator[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _fits_all(mask: MaskKind, tag: Pii, items: Sequence[Item]) -> bool:
    """A mask that does not fit a column would be a warning. Fields are left to the rule on `pii`."""
    lines = [line for item in items for line in item.lines if any(each.hint.tag is tag for each in line.findings)]
    return bool(lines) and all(not line.fields and mask.fits(each.kind) for line in lines for each in line.columns)


def _masks(masks: Mapping[Pii, MaskKind]) -> Iterator[str]:
    for tag, mask in masks.items():
        yield from ("", f"  {tag}:", "    mask: nullify", "    except:", "      - *privacy-request")
        yield f"      - {{for: {{groups: analysts}}, mask: {mask}}} # {_FOR_ANALYSTS[tag][1]}"


def _tags(subjects: Mapping[str, Data]) -> Iterator[str]:
    yield "# The vocabulary. Rules name tags, never columns. Tags are dotted: a rule on `pii` covers `pii.email`."
    yield "# govern: ignore unused-tag"  # `govern scan` may come to suggest any of them
    yield from ("tags:", "  internal: Tables that staff may read", "", "  pii: Personal data")
    yield from (f"  {tag}: {description}" for tag, description in DESCRIPTIONS.items())
    yield from (f"  id.{kind}: The key of the subject '{kind}'" for kind in subjects)


def _tables(scan: Scan, items: Sequence[Item]) -> Iterator[str]:
    for name in (name for name in scan.findings if not can_enter(name)):
        yield f"# Nobody can read {scalar(table_key(scan.source, name))}, as a policy cannot name it alone."
    yield "tables:" if items else "tables: {}"
    for item in items:
        yield from (f"  {scalar(item.key)}:", "    tags: [internal]")
        yield "    columns:" if any(not line.withheld for line in item.lines) else "    columns: {}"
        yield from (f"      {_listing(line)}" for line in item.lines)
        if item is not items[-1]:
            yield ""


def _listing(line: Line) -> str:
    if line.withheld:
        return f"# {scalar(line.name)} is left private: {line.withheld}"
    listed = flow({"tags": line.tags, "fields": line.fields} if line.fields else line.tags)
    reasons = [each.hint.reason for each in line.findings if not each.field]
    return f"{scalar(line.name)}: {listed}" + (f" # {reasons[0]}" if reasons and reasons[0].isprintable() else "")
