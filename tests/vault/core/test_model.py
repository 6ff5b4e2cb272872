"""Random sequences of every verb, checked after each step against a plain model."""

from dataclasses import dataclass, field
from random import Random

import pytest

from tests.vault.core.people import CARD, NAME, encrypt, find, read, shred, tokenize
from tests.vault.core.sites import backed_up, on_both_roots
from vault.backup import list_shreds, read_shreds
from vault.errors import RootKeyError
from vault.rotation import rotate

VALUES = [f"4000 0000 {number:04}" for number in range(6)]


@dataclass
class Item:
    value: str
    holders: set = field(default_factory=set)  # the customers whose present keys open it


class Run:
    def __init__(self, new_site, random):
        self.new_site, self.random = new_site, random
        self.items = {NAME: {}, CARD: {}}  # by token or ciphertext
        self.customers, self.backups, self.stale, self.is_backed_up = set(), [], [], False
        self.move_to(new_site())

    def move_to(self, site):
        self.site, self.vaults = site, [site.open(), site.open()]

    @property
    def vault(self):
        return self.random.choice(self.vaults)

    def batch(self):
        size = self.random.randint(1, 4)
        values, owners = self.random.choices(VALUES, k=size), self.random.choices(range(6), k=size)
        self.customers.update(owners)
        self.is_backed_up = False
        return self.random.choice([NAME, CARD]), values, owners

    def live_tokens(self, tag):
        items = self.items[tag].items()
        return {item.value: stored for stored, item in items if item.holders and not stored.startswith("gv1:")}

    def tokenize(self):
        tag, values, owners = self.batch()
        for token, value, owner in zip(tokenize(self.vault, tag, values, owners), values, owners, strict=True):
            if value not in self.live_tokens(tag):
                assert token not in self.items[tag]
                self.items[tag][token] = Item(value)
            else:
                assert token == self.live_tokens(tag)[value]
            self.items[tag][token].holders.add(owner)

    def encrypt(self):
        tag, values, owners = self.batch()
        for sealed, value, owner in zip(encrypt(self.vault, tag, values, owners), values, owners, strict=True):
            self.items[tag][sealed] = Item(value, {owner})

    def shred(self):
        doomed = self.random.sample(range(6), 2)
        assert shred(self.vault, *doomed).found == [customer in self.customers for customer in doomed]
        self.customers.difference_update(doomed)
        for items in self.items.values():
            for item in items.values():
                item.holders.difference_update(doomed)

    def rotate(self):
        assert rotate(self.vault).keys == len(self.customers)
        self.stale, self.backups, self.is_backed_up = self.stale + self.backups, [], False

    def backup(self):
        self.backups.append(backed_up(self.vault))
        self.is_backed_up = True

    def restore(self):
        if self.stale:
            with pytest.raises(RootKeyError, match="retired"):
                self.site.restore(self.stale.pop())
        if self.backups:
            assert self.site.restore(self.random.choice(self.backups)).keys == 0

    def lose_the_store(self):
        if not self.is_backed_up:
            self.backup()
        self.shred()
        shreds, site = read_shreds(list_shreds(self.vault.store)), self.new_site()
        site.restore(self.random.choice(self.backups), shreds)
        site.restore(self.backups[-1])
        self.move_to(site)

    def check(self):
        for tag, items in self.items.items():
            expected = [item.value if item.holders else "<shredded>" for item in items.values()]
            assert read(self.vault, tag, list(items)) == expected
            assert find(self.vault, tag, VALUES) == list(map(self.live_tokens(tag).get, VALUES))


@on_both_roots
@pytest.mark.parametrize("seed", range(2))
def test_the_vault_agrees_with_the_model(new_site, store_kind, root_kind, seed):
    random = Random(f"{store_kind} {root_kind} {seed}")
    run = Run(new_site, random)
    steps = [run.tokenize] * 12 + [run.encrypt] * 5 + [run.shred, run.backup, run.restore] * 4
    steps += [run.rotate, run.lose_the_store] * 2
    random.shuffle(steps)
    for step in steps:
        step()
        run.check()
