import stat
import subprocess

import hvac
import psycopg
import pytest
import yaml
from hvac.exceptions import Forbidden

from govern.config import load_config
from govern.policy import load_policies
from tests.deploy.commands import govern
from tests.deploy.estate import compose, copy_of_compose


def test_it_has_no_password_of_its_own(tmp_path):
    done = compose(copy_of_compose(tmp_path))
    assert done.returncode and "run ./make-secrets.sh" in done.stderr


def test_the_secrets_are_private_distinct_and_made_once(estate):
    file = estate.folder / ".env"
    made = file.read_text()
    subprocess.run([estate.folder / "make-secrets.sh"], check=True)
    secrets = [line.partition("=")[2] for line in made.splitlines()]
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == (made, 0o600)
    assert len(set(secrets)) == 4 and set(map(len, secrets)) == {48}


def test_only_govern_can_be_reached_from_outside(estate):
    others = dict(estate.model["services"])
    assert {port["host_ip"] for port in others.pop("govern")["ports"]} == {"127.0.0.1"}
    assert all("ports" not in each and list(each["networks"]) == ["estate"] for each in others.values())
    assert estate.model["networks"]["estate"]["internal"]


def test_vault_keeps_the_capability_that_its_binary_needs_to_start(estate):
    assert estate.model["services"]["vault"]["cap_add"] == ["IPC_LOCK"]


def test_what_is_mounted_exists_and_is_read_only(estate):
    mounts = [
        mount for each in estate.model["services"].values() for mount in each["volumes"] if mount["type"] == "bind"
    ]
    assert mounts and all(mount["read_only"] and (estate.folder / mount["source"]).exists() for mount in mounts)


def test_neither_role_is_a_superuser_or_enters_the_other_database(estate):
    given = estate.environment("govern")
    for url, other in (given["SHOP_URL"], "govern_state"), (given["STATE_URL"], "shop"):
        with psycopg.connect(url) as connection:
            assert connection.info.parameter_status("is_superuser") == "off"
        with pytest.raises(psycopg.OperationalError, match="permission denied"):
            psycopg.connect(url, dbname=other)


@pytest.mark.parametrize("path", ["keys/govern/rotate", "keys/govern/config", "keys/other", "encrypt/other"])
def test_governs_login_to_vault_can_change_no_key(estate, path):
    given = estate.environment("govern")
    client = hvac.Client(given["VAULT_URL"], token="")
    client.adapter.session.trust_env = False
    client.auth.approle.login("govern", given["VAULT_SECRET_ID"])
    with pytest.raises(Forbidden):
        client.write_data(f"transit/{path}", data={"plaintext": ""})


def test_the_project_masks_filters_and_erases(estate, monkeypatch):
    project = estate.folder / "project"
    for name, value in estate.environment("govern").items():
        if name != "TRINO_URL":
            monkeypatch.setenv(name, value)
    config = load_config(project)
    load_policies(config.policies, project, config.sources)

    # Trino takes too long to start for this test.
    for file, section in (project / "govern.yaml", "sources"), (project / "policies/estate.yaml", "tables"):
        content = yaml.safe_load(file.read_text())
        content[section] = {name: each for name, each in content[section].items() if not name.startswith("warehouse")}
        file.write_text(yaml.safe_dump(content))

    query = "query", "--as", "mia", "SELECT * FROM customer WHERE id BETWEEN 5 AND 8 ORDER BY id"
    eighth = [8, "***", "c***@example.com", "DE"]
    assert govern(project, *query).json["rows"] == [[5, "***", "c***@example.com", "FR"], eighth]
    erasure = govern(project, "erase", "customer", "pii.email=customer5@example.com", "--purge")
    assert erasure.json["status"] == "completed"
    assert govern(project, *query).json["rows"] == [eighth]
