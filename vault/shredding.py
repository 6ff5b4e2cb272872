"""Destroys subjects' keys, and then every trace of them in the store's files."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from vault.errors import UnfitInput, VaultError
from vault.keyring import new_epoch
from vault.store import Store
from vault.store.tables import Tables
from vault.tags import Tag
from vault.vault import Vault


@dataclass(frozen=True)
class Shredded:
    found: list[bool]  # for each name that was given, whether it led to a key
    keys: int


def shred(
    vault: Vault, names: Sequence[tuple[Tag, str]], keys: Collection[str] = (), identifiers: Collection[str] = ()
) -> Shredded:
    """Each name is a subject's, as a tag and a value.

    A person may have a key under one of the tags in `keys`, and one under each of their `identifiers`, from rows
    that lacked the former. A tokenized identifier links these, unless somebody else has it too.
    """
    with vault.store.writing() as tables:
        keyring = vault.keyring(tables, [tag for tag, _ in names])
        digests = [keyring.digests(tag, [value])[0] or "" for tag, value in names]
        named = _keys_by_subject(digests, tables)
        doomed = set().union(*named.values())
        linking = [digest for digest, (tag, _) in zip(digests, names, strict=True) if tag.name in identifiers]
        for digest, holders in _other_holders(linking, tables).items():
            kin = {id_: subject for id_, (tag, subject) in holders.items() if tag in keys or tag in identifiers}
            if len(set(kin.values())) > 1 and doomed.isdisjoint(kin):
                raise UnfitInput("several subjects have this identifier; name one by their key", digests.index(digest))
            named[digest] |= kin.keys() if doomed.isdisjoint(kin) else kin.keys() & doomed
        doomed = set().union(*named.values())
        destroyed = destroy(sorted(doomed | _under_identifiers(doomed, identifiers, tables)), tables)
    purge(vault.store)
    return Shredded([bool(named[digest]) for digest in digests], destroyed)


def destroy(key_ids: Sequence[int], tables: Tables) -> int:
    """To be followed by `purge`, once it is committed."""
    if destroyed := tables.destroy(key_ids):
        epoch = new_epoch()
        tables.note({**epoch, "unpurged": epoch["epoch"]})
    return destroyed


def purge(store: Store) -> None:
    """Also finishes a shred that was cut short."""
    with store.reading() as tables:
        pending = tables.facts().get("unpurged")
    if not pending:
        return
    try:
        store.purge()
    except VaultError as obstacle:
        raise VaultError(f"the keys are deleted, but still in the store's files: {obstacle}; try again") from None
    with store.writing() as tables:
        if tables.facts()["unpurged"] == pending:
            tables.note({"unpurged": ""})


def _under_identifiers(doomed: set[int], identifiers: Collection[str], tables: Tables) -> set[int]:
    """The keys named by identifiers that nobody else has."""
    held = {digest for digest, tag, _ in tables.held_by(doomed) if tag in identifiers}
    holders = _other_holders(held, tables)
    return {key_id for _, key_id in tables.keys_of(digest for digest in held if holders[digest].keys() <= doomed)}


def _keys_by_subject(subjects: Collection[str], tables: Tables) -> dict[str, set[int]]:
    found = defaultdict(set)
    for subject, key_id in tables.keys_of(subjects):
        found[subject].add(key_id)
    return found


def _other_holders(digests: Collection[str], tables: Tables) -> Mapping[str, dict[int, tuple[str, str]]]:
    """By value, the tag and subject of each key that holds it, less the key that the value itself names."""
    found: dict[str, dict[int, tuple[str, str]]] = defaultdict(dict)
    for digest, key_id, tag, subject in tables.holders(digests):
        if subject != digest:
            found[digest][key_id] = tag, subject
    return found
