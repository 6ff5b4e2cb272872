"""The server's side of SCRAM-SHA-256, against scramp's client."""

import re

import pytest
from scramp import ScramClient

from proxy.errors import SqlError
from proxy.wire.scram import Exchange, decoy_verifier, make_verifier

VERIFIER = make_verifier("sesame")


def begun(verifier=VERIFIER, password="sesame", user="ana", nonce=None):
    client = ScramClient(["SCRAM-SHA-256"], user, password, c_nonce=nonce)
    exchange = Exchange(verifier, client.get_client_first().encode())
    client.set_server_first(exchange.challenge.decode())
    return client, exchange, client.get_client_final().encode()


def is_accepted(verifier, password, user="ana"):
    client, exchange, final = begun(verifier, password, user)
    if signature := exchange.conclude(final):
        client.set_server_final(signature.decode())  # raises unless the server has proved itself too
    return signature is not None


@pytest.mark.parametrize("password", ["sesame", "a b,c=d", "sésame", "密码", "x" * 1000], ids=lambda text: text[:8])
def test_only_the_password_is_accepted(password):
    verifier = make_verifier(password)
    assert is_accepted(verifier, password)
    assert not is_accepted(verifier, password + "x")


def test_a_password_is_normalized():
    assert is_accepted(make_verifier("se\u0301same"), "s\xe9same")


def test_the_empty_user_name_that_libpq_sends():
    assert Exchange(VERIFIER, b"n,,n=,r=abc").challenge.startswith(b"r=abc")


def test_a_verifier_has_postgresqls_format_and_its_own_salt():
    assert re.fullmatch(r"SCRAM-SHA-256\$4096:[\w+/=]{24,}\$[\w+/]{43}=:[\w+/]{43}=", VERIFIER)
    assert make_verifier("sesame") != VERIFIER


@pytest.mark.parametrize("password", ["a\0b", "a\nb"])
def test_a_forbidden_password(password):
    with pytest.raises(ValueError, match="forbidden"):
        make_verifier(password)


def test_an_answer_fits_only_its_own_exchange():
    (_, _, final), (_, second, _) = begun(nonce="same"), begun(nonce="same")
    with pytest.raises(SqlError):
        second.conclude(final)


def test_the_proof_covers_the_whole_message():
    _, exchange, final = begun()
    assert exchange.conclude(final.replace(b",p=", b",x=more,p=")) is None


def test_a_decoy_looks_like_a_verifier_and_fits_no_password():
    def salt(user, key):
        return decoy_verifier(user, key).split("$")[1]

    assert salt("zoe", b"key") == salt("zoe", b"key")
    assert len({salt("zoe", b"key"), salt("zed", b"key"), salt("zoe", b"other")}) == 3
    assert len(decoy_verifier("zoe", b"key")) == len(VERIFIER)
    assert not is_accepted(decoy_verifier("zoe", b"key"), "sesame")


@pytest.mark.parametrize(
    "first",
    [b"", b"n,,n=a", b"n,,n=a,r=", b"n,,n=a,r=\xff", b"n,a=b,n=a,r=x", b"n,,m=x,n=a,r=x", b"p=tls-unique,,n=a,r=x"],
)
def test_a_malformed_first_message(first):
    with pytest.raises(SqlError) as raised:
        Exchange(VERIFIER, first)
    assert raised.value.sqlstate == "08P01"


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [(rb".+", b""), (rb"c=biws", b"c=eSws"), (rb",r=", b",r=x"), (rb",p=.*", b""), (rb",p=.", b",p="), (rb"=$", b"!")],
)
def test_a_malformed_last_message(pattern, replacement):
    _, exchange, final = begun()
    with pytest.raises(SqlError) as raised:
        exchange.conclude(re.sub(pattern, replacement, final))
    assert raised.value.sqlstate == "08P01"
