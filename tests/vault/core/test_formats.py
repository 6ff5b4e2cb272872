"""The bytes are as documented."""

import pyarrow as pa

from tests.vault.core import decoder
from tests.vault.core.people import CUSTOMER, EMAIL, NAME, enrol, shred, tokenize
from tests.vault.core.sites import backed_up
from tests.vault.core.spellings import SPELLINGS
from vault.backup import list_shreds


def test_an_independent_decoder_opens_a_backup_its_holdings_and_ciphertext(vault, root):
    subjects = [(CUSTOMER, pa.array([60]))]
    sealed = [vault.encrypt(values, NAME, subjects)[0].as_py() for values, _, _ in SPELLINGS]
    [token] = tokenize(vault, EMAIL, [" Eva@Example.com"], [60])
    (shredded_token, _), _ = enrol(vault, [61])
    shred(vault, 61)

    key_file = root.path.read_text()
    *parts, last = decoder.parts(backed_up(vault).decode(), key_file)
    assert last == ["end", []]
    tables = dict(parts)
    facts = dict(tables["vault_facts"])
    assert (facts["format"], facts["id"], facts["normalize pii.email"]) == ("1", vault.id, "case, trim")
    index_key = decoder.unwrap(facts["index_key"], key_file)
    customer = decoder.digest(index_key, "id.customer", "60")

    [[key_id, *subject, wrapped]] = tables["vault_keys"]
    assert subject == ["id.customer", customer]
    keys = {key_id: decoder.unwrap(wrapped, key_file)}
    assert [decoder.plaintext(each, keys, "pii.name") for each in sealed] == [each[1:] for each in SPELLINGS]

    [[*holding, value]] = tables["vault_holdings"]
    assert holding == [key_id, decoder.digest(index_key, "pii.email", "eva@example.com"), customer, "pii.email", token]
    assert decoder.plaintext(value, keys, "pii.email", token) == ("", " Eva@Example.com")

    [[shredded_key]] = tables["vault_shredded_keys"]
    assert tables["vault_shredded_tokens"] == [[shredded_token]]
    assert list(list_shreds(vault.store)) == ["govern-vault-shreds-1", shredded_key.to_bytes(8).hex(), "end"]
