"""What every store promises: the `Store` protocol, and the meaning of a selection."""

from collections import Counter
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import pyarrow as pa
import pytest

from govern.erasure.selection import Before, Match, Selection, fold, united
from govern.erasure.stores import Change, StoreFailure
from govern.erasure.stores.placeholders import is_blank
from proxy.catalog import TableName

NOON = datetime(2024, 3, 10, 12)
TICK = timedelta(microseconds=1)
EMAILS = ["ann@example.org", " Ann@Example.ORG\t", "bob@example.org", None, "", "ann@example.org.uk"]
PEOPLE = pa.table(
    {
        "id": pa.array([1, 2, 3, 4, 5, 60], pa.int32()),
        "email": EMAILS,
        "Home Town": ["Oslo", "Oslo", "Rome", "Rome", None, None],
        "big": [2**53 + 1, 2**53, -(2**63), 0, None, 60],
        "amount": pa.array([*map(Decimal, ("12.50", "12.51", "-0.01", "0.00")), None, 60], pa.decimal128(12, 2)),
        "ratio": [0.1, 1 / 3, -0.5, 1e-9, None, 60.0],
        "active": [True, False, None, True, False, True],
        "day": [date(2024, 3, 9), date(2024, 3, 10), date(2024, 3, 11), date(1950, 1, 2), None, None],
        "seen": pa.array([NOON - TICK, NOON, NOON + TICK, None, None, None], pa.timestamp("us")),
        "paid": pa.array([NOON - TICK, NOON, NOON + TICK, None, None, None], pa.timestamp("us", "UTC")),
        "photo": [b"\x00\xff", b"", None, b"'", b"\\", b"\n"],
    }
)
WORDS = [
    *("ÉMILE", "émile", "emile", "ΟΔΟΣ", "οδος", "οδοσ", "İPEK", "IŞIK", "ışık", "ipek", "STRASSE", "Straße"),  # noqa: RUF001
    *("STRAẞE", "\u212aim", "kim", "ЖАННА", "жанна", "\U00010400", "\U00010428", "\u01c5", "\u01c6", "\u00a0kim"),
    *("\r\n kim ", "k im", "o'neil", 'say "hi"', "back\\slash", "100%", "100x", "a_c", "abc", "NULL", "null", "{a,b}"),
    *("'); DROP TABLE x; --", "$1", ":name", "?", "two\nlines"),
]


def match(column, *texts, **options):
    return Match((column,), frozenset((text,) for text in texts), **options)


def where(*wanted, spared=()):
    return Selection(wanted, spared)


@pytest.fixture(scope="module")
def people(bench):
    return bench.table(PEOPLE[:3], PEOPLE[3:])


@pytest.fixture(scope="module")
def ids(bench, people):
    return lambda selection: sorted(int(id) for (id,) in bench.store.tally(people, selection, ["id"]).elements())


def test_none_means_every_row_and_nothing_wanted_means_no_row(bench, people, ids):
    assert ids(None) == [1, 2, 3, 4, 5, 60]
    assert bench.store.size(people) == 6
    assert ids(Selection()) == ids(where(match("id"))) == ids(where(spared=(match("id", "1"),))) == []


def test_a_tally_counts_each_combination(bench, people):
    assert bench.store.tally(people, None, ["Home Town"]) == {("Oslo",): 2, ("Rome",): 2, (None,): 2}
    assert bench.store.tally(people, where(match("id", "4", "5")), ["email", "id"]) == {(None, "4"): 1, ("", "5"): 1}


def test_a_tally_of_no_columns_counts_the_rows(bench, people):
    assert bench.store.tally(people, where(match("id", "1", "2")), []) == {(): 2}
    assert bench.store.tally(people, where(match("id", "9")), []).total() == 0


def test_values_are_written_alike_by_every_store(bench, people):
    assert bench.store.tally(people, where(match("id", "60")), ["id", "big", "amount", "ratio"]) == {("60",) * 4: 1}
    [cells] = bench.store.tally(people, where(match("id", "1")), ["big", "day", "active", "amount", "seen", "paid"])
    assert cells[:3] == ("9007199254740993", "2024-03-09", "true")
    assert Decimal(cells[3]) == Decimal("12.5")
    assert list(map(datetime.fromisoformat, cells[4:])) == [NOON - TICK, (NOON - TICK).replace(tzinfo=UTC)]


@pytest.fixture(scope="module")
def texts(bench, people):
    rows = bench.store.tally(people, None, PEOPLE.column_names).elements()
    return dict(zip(PEOPLE.column_names, zip(*rows, strict=True), strict=True))


@pytest.mark.parametrize("column", PEOPLE.column_names)
def test_what_was_written_for_a_value_finds_it_again(bench, people, texts, column):
    written = Counter((text,) for text in texts[column] if text is not None)
    assert len(written) == len(PEOPLE[column].drop_null().unique())
    assert bench.store.tally(people, where(Match((column,), frozenset(written))), [column]) == written
    first = min(written)
    assert bench.store.tally(people, where(match(column, *first)), [column]) == {first: written[first]}


@pytest.mark.parametrize(
    ("column", "text", "expected"),
    [
        ("big", "9007199254740993", [1]),
        ("amount", "12.5", [1]),
        ("amount", "12.500", [1]),
        ("amount", "60", [60]),
        ("ratio", "60", [60]),
        ("day", "1950-01-02", [4]),
        ("seen", "2024-03-10T12:00:00", [2]),
        ("seen", "2024-03-10 12:00:00", [2]),
        ("paid", "2024-03-10 12:00:00+00", [2]),
        ("paid", "2024-03-10T14:00:00+02:00", [2]),
    ],
)
def test_a_text_is_read_as_the_columns_type(ids, column, text, expected):
    assert ids(where(match(column, text))) == expected


@pytest.mark.parametrize(
    ("column", "texts"),
    [
        ("id", ["1.4", "0.6", "4294967297", "1" * 50, "1 OR 1=1"]),
        ("big", ["9223372036854775808", "0.1"]),
        ("amount", ["12.504", "12.499", "0.001", "1" * 50]),
        ("ratio", ["1e999", "0,1"]),
        ("active", ["maybe"]),
        ("day", ["2024-02-30", "60"]),
        ("seen", ["2024-03-10 25:00:00", "60"]),
        ("paid", ["2024-13-10", "60"]),
    ],
)
def test_a_text_that_is_no_value_of_the_type_matches_nothing(ids, column, texts):
    assert ids(where(match(column, *texts, "ann@example.org", "", "NULL"))) == []


def test_a_text_that_does_not_fit_leaves_the_other_keys_at_work(ids):
    assert ids(where(match("id", "ann", "3", "99999999999"))) == [3]
    assert ids(where(match("email", "a\x00b", "bob@example.org"))) == [3]


def test_a_match_is_exact_unless_it_is_folded(ids):
    assert ids(where(match("email", "ann@example.org"))) == [1]
    assert ids(where(match("email", "ann@example.org", folded=True))) == [1, 2]
    assert ids(where(match("id", "60", folded=True))) == [60]


def test_a_null_equals_no_key(ids):
    assert ids(where(match("email", "", "null", "NULL", "None"))) == [5]
    assert ids(where(match("email", "", "null", folded=True))) == [5]


def test_folding_agrees_with_pythons_and_text_stays_text(bench):
    table = bench.table(pa.table({"word": WORDS}))
    keys = sorted(set(map(fold, WORDS)))
    for bit in range(len(keys).bit_length()):  # any two keys are parted in one of these rounds
        some = [key for number, key in enumerate(keys, 1) if number >> bit & 1]
        found = bench.store.tally(table, where(match("word", *some, folded=True)), ["word"])
        assert found == {(word,): 1 for word in WORDS if fold(word) in some}
    assert bench.store.tally(table, where(match("word", *WORDS[::2])), ["word"]) == {(word,): 1 for word in WORDS[::2]}
    bench.store.apply([Change(table, where(match("word", *map(fold, WORDS[1::2]), folded=True)))])
    left = [word for word in WORDS if fold(word) not in set(map(fold, WORDS[1::2]))]
    assert sorted(row["word"] for row in bench.stored(table)) == sorted(left)


def test_a_key_of_several_columns_matches_as_a_whole(ids):
    keys = frozenset({("1", "Oslo"), ("2", "Rome"), ("3", "Oslo"), ("4", "Rome"), ("5", ""), ("x", "Oslo")})
    assert ids(where(Match(("id", "Home Town"), keys))) == [1, 4]
    assert ids(where(Match(("id", "email"), frozenset({("2", "ann@example.org")}), folded=True))) == [2]


def test_further_columns_must_be_null(ids):
    assert ids(where(match("Home Town", "Rome", nulls=("email",)))) == [4]
    assert ids(where(match("Home Town", "Rome", nulls=("email", "day")))) == []


def test_before_is_strict_and_a_date_counts_as_its_end(ids):
    moment = NOON.replace(tzinfo=UTC).astimezone(timezone(timedelta(hours=13)))
    assert ids(where(Before("seen", moment))) == ids(where(Before("paid", moment))) == [1]
    assert ids(where(Before("day", moment))) == [1, 4]
    assert ids(where(Before("day", datetime(2024, 3, 11, 0, 0, 1, tzinfo=UTC)))) == [1, 2, 4]


def test_a_row_meets_any_wanted_term_and_counts_once(ids):
    terms = match("id", "1", "5"), match("Home Town", "Oslo"), Before("day", datetime(2000, 1, 1, tzinfo=UTC))
    assert ids(where(*terms)) == ids(united(map(where, terms))) == [1, 2, 4, 5]


def test_spared_rows_are_left_out_and_a_null_spares_nothing(ids):
    everyone = match("id", "1", "2", "3", "4", "5", "60")
    assert ids(where(everyone, spared=(match("email", "ann@example.org", folded=True),))) == [3, 4, 5, 60]
    pair = Match(("id", "Home Town"), frozenset({("3", "Rome"), ("5", "Rome")}))
    assert ids(where(everyone, spared=(pair, match("big", "0"), match("day")))) == [1, 2, 5, 60]


def test_thousands_of_keys_are_taken(ids):
    many = [str(number) for number in range(4, 5000)]
    pairs = Match(("id", "Home Town"), frozenset((text, "Oslo") for text in [*many, "1"]))
    assert ids(where(match("id", *many), match("email", *many, folded=True), pairs)) == [1, 4, 5, 60]


def test_rows_come_typed_and_in_the_order_of_the_columns_asked_for(bench, people):
    columns = PEOPLE.column_names[::-1]
    assert bench.store.rows(people, None, columns).sort_by("id").to_pylist() == PEOPLE.to_pylist()
    assert bench.store.rows(people, where(match("id", "3")), ["email"]).to_pylist() == [{"email": "bob@example.org"}]
    nothing = bench.store.rows(people, Selection(), columns)
    assert (nothing.column_names, nothing.num_rows) == (columns, 0)


def test_an_ordinary_table_is_readable_and_writable(bench, people):
    assert bench.store.unwritable(people) is None
    assert people.name not in bench.store.unreadable()


def test_a_failure_is_the_stores_own_and_quotes_no_value(bench, people):
    gone, selection = replace(people, name=TableName(people.name.schema, "gone")), where(match("email", "qzxk"))
    for call in (
        lambda: bench.store.size(gone),
        lambda: bench.store.tally(gone, selection, ["id"]),
        lambda: bench.store.rows(gone, selection, ["id"]),
        lambda: bench.store.apply([Change(gone, selection)]),
        lambda: bench.store.tally(people, where(match("no such column", "qzxk")), []),
    ):
        with pytest.raises(StoreFailure) as failure:
            call()
        assert "qzxk" not in str(failure.value)
    assert bench.store.size(people) == 6


def test_a_delete_takes_exactly_the_selected_rows_and_can_be_repeated(bench):
    table = bench.table(PEOPLE, PEOPLE[:4])
    types, survivors = bench.rig.types(table.name.name), bench.exactly(table, lambda row: row["id"] != 2)
    change = Change(table, where(match("email", "ann@example.org", folded=True), spared=(match("id", "1"),)))
    for changes in ([change], [change], [Change(table, Selection())], []):
        bench.store.apply(changes)
        assert bench.exactly(table) == survivors
    assert bench.rig.types(table.name.name) == types


def test_each_call_reads_afresh_and_holds_no_lock(bench):
    table = bench.table(PEOPLE[:1])
    bench.store.apply([Change(table, where(match("id", "1")))])
    assert bench.store.size(table) == 0
    bench.rig.append(table.name.name, PEOPLE[:2])
    assert bench.store.tally(table, None, ["id"]) == {("1",): 1, ("2",): 1}


def test_blanking_nulls_those_columns_alone(bench):
    table = bench.table(PEOPLE)
    types, blanked = bench.rig.types(table.name.name), ("email", "amount", "day", "photo")
    expected = [row | dict.fromkeys(blanked) if row["id"] < 3 else row for row in bench.stored(table)]
    bench.store.apply([Change(table, where(match("email", "ann@example.org", folded=True)), blanked)])
    assert bench.exactly(table) == Counter(map(repr, expected))
    assert bench.rig.types(table.name.name) == types


def test_a_column_that_cannot_be_null_gets_a_placeholder(bench):
    rows = PEOPLE[:2].set_column(6, "active", pa.array([True, True]))
    table = bench.table(rows.cast(pa.schema(field.with_nullable(False) for field in rows.schema)))
    other, blanked = bench.exactly(table, lambda row: row["id"] == 2), tuple(rows.column_names[1:])
    for _ in range(2):
        bench.store.apply([Change(table, where(match("id", "1")), blanked)])
        [cells] = bench.store.tally(table, where(match("id", "1")), blanked)
        assert [cell for cell in cells if not is_blank(cell)] == []
        blanks = bench.store.blanks(table, blanked)
        assert [name for name, cell in zip(blanked, cells, strict=True) if cell not in blanks[name]] == []
        assert "unknown" not in blanks["email"]
    assert bench.exactly(table, lambda row: row["id"] == 2) == other


def test_one_call_blanks_and_deletes(bench):
    table = bench.table(PEOPLE)
    bench.store.apply(
        [Change(table, where(match("id", "1", "3"))), Change(table, where(match("id", "1", "2")), ("email",))]
    )
    assert {row["id"]: row["email"] for row in bench.stored(table)} == {2: None, 4: None, 5: "", 60: EMAILS[5]}


def test_a_refill_replaces_all_rows_and_matches_columns_by_name(bench):
    table = bench.table(PEOPLE)
    types, expected = bench.rig.types(table.name.name), bench.exactly(table, lambda row: row["id"] != 1)
    rows = bench.store.rows(table, where(match("id", "2", "3", "4", "5", "60")), PEOPLE.column_names[::-1])
    bench.store.refill(table, rows)
    assert bench.exactly(table) == expected
    with pytest.raises(StoreFailure) as failure:
        bench.store.refill(table, PEOPLE[:1].set_column(0, "id", pa.array(["qzxk"])))
    assert "qzxk" not in str(failure.value)
    assert bench.exactly(table) == expected
    bench.store.refill(table, rows[:0])
    assert bench.store.size(table) == 0
    assert bench.rig.types(table.name.name) == types


def test_a_purge_leaves_no_residue_and_every_survivor_as_it_was(bench):
    """The marked values sort first and last, so that they are in the statistics too."""
    marks = {"deleted": "aaqzxk", "blanked": "zzqzxk", "emptied": "mmqzxk", "refilled": "nnqzxk"}

    def marked(mark):
        return PEOPLE[:2].set_column(1, "email", pa.array([f"{mark}@example.org"] * 2))

    rest = PEOPLE[2:4]
    mixed = bench.table(pa.concat_tables([marked(marks["deleted"]), rest]), marked(marks["blanked"]), rest)
    emptied, refilled = bench.table(marked(marks["emptied"])), bench.table(marked(marks["refilled"]))
    tables = [mixed, emptied, refilled]
    assert [how for how, mark in marks.items() if not bench.residue(mark)] == []

    bench.store.apply([Change(mixed, where(match("email", "aaqzxk@example.org", folded=True)))])
    bench.store.apply([Change(mixed, where(match("email", "zzqzxk@example.org")), ("email",))])
    bench.store.apply([Change(emptied, where(match("id", "1", "2")))])
    bench.store.refill(refilled, rest)
    before = [(bench.exactly(table), bench.rig.types(table.name.name)) for table in tables]
    for _ in range(2):
        purged = bench.store.purge(tables)
        assert {name: each.obstacles for name, each in purged.items()} == {table.name: () for table in tables}
        assert all(each.evidence and "qzxk" not in each.evidence for each in purged.values())
        assert bench.residue("qzxk") == []
    assert [(bench.exactly(table), bench.rig.types(table.name.name)) for table in tables] == before
    assert [rows.total() for rows, _ in before] == [6, 0, 2]
    bench.rig.append(emptied.name.name, rest)
    assert bench.store.size(emptied) == 2


def test_a_purge_of_no_tables_does_nothing(bench):
    assert bench.store.purge([]) == {}


def test_backups_are_named_as_out_of_reach(bench):
    assert any("backup" in place.lower() for place in bench.store.out_of_reach())


def test_padding_that_nobody_sees_hides_no_identifier(bench):
    table = bench.table(pa.table({"email": ["\ufeffAnn@x.org\u00a0", "ann@x.org\u200b ", "ann\u00a0@x.org"]}))
    assert bench.store.tally(table, where(match("email", "ann@x.org", folded=True)), ()).total() == 2
