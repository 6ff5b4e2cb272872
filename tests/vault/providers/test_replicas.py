"""Replicas that are given nothing but a state's URL and a Transit key."""

from tests.replicas.replica import Replica
from tests.state.projects import new_database


def test_they_get_the_states_keys_also_after_a_rotation_and_not_with_another_key(tmp_path, postgres18, transit_server):
    state, own, other = new_database(postgres18), transit_server.new_key(), transit_server.new_key()
    a, b, stranger = (
        Replica(tmp_path / name, postgres18.url("unused"), state=state, root_key=transit_server.settings(key))
        for name, key in (("a", own), ("b", own), ("stranger", other))
    )
    public = a.do("key")
    a.do("vault", "rotate")
    assert b.do("key") == public and b.do("audit", "verify") == a.do("audit", "verify")
    assert "needs that state's root key" in stranger.attempt("key").err
    assert not list(tmp_path.rglob("root.key")) and not list(stranger.folder.rglob("*.key"))
