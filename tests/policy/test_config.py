"""govern.yaml, and `govern check`."""

import json
from pathlib import Path

import duckdb
import pytest

from govern.cli import main
from govern.config import load_config
from govern.errors import GovernError, InvalidPolicies

SHOP = "sources: {shop: {type: duckdb, path: shop.duckdb}}\n"
URL = "postgresql://ana:hunter2@db/crm"


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "govern.yaml").write_text(text)
        return load_config(tmp_path)

    return load


@pytest.fixture
def check(tmp_path, capsys):
    def check(config, policy, *options):
        (tmp_path / "govern.yaml").write_text(config)
        (tmp_path / "policies").mkdir()
        (tmp_path / "policies/p.yaml").write_text(policy)
        return main(["check", "--project", str(tmp_path), *options]), capsys.readouterr().out

    return check


def test_paths_start_at_the_project(tmp_path, monkeypatch):
    (tmp_path / "govern.yaml").write_text(SHOP)
    monkeypatch.chdir(tmp_path.parent)
    config = load_config(Path(tmp_path.name))
    paths = config.folder, config.sources["shop"].path, config.policies, config.state
    assert paths == (tmp_path, tmp_path / "shop.duckdb", tmp_path / "policies", tmp_path / ".govern")


def test_links_stay_unresolved(load, tmp_path):
    (tmp_path / "current").symlink_to(tmp_path)
    assert load(SHOP + "policies: current/rules").policies == tmp_path / "current/rules"


def test_json_is_read_and_urls_stay_secret(load):
    crm = {"type": "postgres", "url": URL, "functions": ["score", "risk.band"]}
    config = load(json.dumps({"version": 1, "sources": {"crm": crm}, "state": URL}, indent=2))
    assert config.sources["crm"].url.get_secret_value() == config.state.get_secret_value() == URL
    assert config.sources["crm"].functions == ("score", "risk.band")
    assert "hunter2" not in repr(config)


def test_a_variable_is_read_only_when_its_value_is_needed(load, monkeypatch):
    monkeypatch.delenv("CRM_URL", raising=False)
    source = load("sources:\n  crm:\n    type: postgres\n    url: ${CRM_URL}").sources["crm"]
    with pytest.raises(GovernError, match=r"govern\.yaml:4:10: the environment variable CRM_URL is not set") as caught:
        source.url.get_secret_value()
    assert caught.value.exit_code == 1
    monkeypatch.setenv("CRM_URL", "mysql://ana:hunter2@db")
    with pytest.raises(GovernError, match="expected a PostgreSQL URL") as caught:
        source.url.get_secret_value()
    assert "hunter2" not in str(caught.value)
    monkeypatch.setenv("CRM_URL", URL + "${NOT_AGAIN}")
    assert source.url.get_secret_value() == URL + "${NOT_AGAIN}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "1:1: key 'sources' is missing"),
        (SHOP + "polices: x", "2:1: unknown key 'polices'; did you mean 'policies'?"),
        (SHOP + "version: 2", "2:10: unknown version"),
        (SHOP + "state:", "a value is missing"),
        (SHOP + "state: mysql://ana:hunter2@db", "expected a PostgreSQL URL"),
        (SHOP + "state: ${A:-b}", "write it as ${NAME}"),
        (SHOP + "---\nstate: x", "one YAML document"),
        ("sources: {a.b: {type: duckdb, path: x}}", "holds a dot"),
        ("sources: {a: {type: duckdb, path: x}, A: {type: duckdb, path: y}}", "cannot tell the source 'A' from 'a'"),
        ("sources: {a: {type: postgresql}}", "did you mean 'postgres'?"),
        ("sources: {a: {type: trino, url: 'https://h'}}", "key 'catalog' is missing"),
        ("sources: {a: {type: trino, url: 'https://ana:hunter2@h', catalog: c}}", "belongs under 'password'"),
        ("sources: {a: {type: trino, url: 'http://h', catalog: c, password: hunter2}}", "never sent over http"),
        ("sources: {a: {type: iceberg, catalog: {uri: x}, engine: 'https://a:hunter2@h'}}", "or its settings"),
        ("sources: {a: {type: iceberg, catalog: {uri: x}, engine: a}}", "there is no trino source 'a'"),
        ("sources: {a: {type: iceberg, catalog: {uri: x}, engine: {type: trino, url: h}}}", "URL of a Trino"),
        ("sources: {a: {type: iceberg, catalog: {type: glue, uri: x}}}", "unknown type of catalog"),
        ("sources: {a: {type: iceberg, catalog: {type: sql}}}", "'uri' is missing"),
        ("sources: {a: {type: duckdb}}", "key 'path' is missing"),
        ("sources: {a: {type: duckdb, path: x, functions: ['f()']}}", "name or schema.name"),
        (f"sources: {{a: '{URL}'}}", "needs a 'type'"),
        (f"sources: {{a: {{type: '{URL}'}}}}", "unknown source type"),
        (f"sources: {{a: {{type: duckdb, path: '{URL}'}}}}", "expected the path"),
        (f"sources: {{a: {{type: postgres, url:{URL}}}}}", "unknown key"),
        (f"sources: {{a: {{type: postgres, url: '{URL}}}}}", "not valid YAML"),
        ("sources: {a: {type: postgres, url: postgresql://ana:x,hunter2,y@db}}", "holds a comma in quotes"),
    ],
)
def test_mistakes_have_a_place_and_no_password(load, text, expected):
    with pytest.raises(InvalidPolicies) as caught:
        load(text)
    assert str(caught.value).startswith("govern.yaml:")
    assert expected in str(caught.value)
    assert "hunter2" not in str(caught.value)


def test_a_folder_without_the_file_is_told_what_to_do(tmp_path):
    with pytest.raises(GovernError, match="--project") as caught:
        load_config(tmp_path)
    assert caught.value.exit_code == 1


def test_check_needs_no_credentials_and_leaves_no_state(check, tmp_path):
    code, output = check("sources: {crm: {type: postgres, url: '${UNSET_URL}'}}\nstate: ${UNSET_URL}", "tags: {a: b}")
    assert code == 0
    assert "note: the columns of crm were not checked" in output
    assert output.endswith(" is valid: 1 file, 1 tag, 0 users\n")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["govern.yaml", "policies"]


def test_check_lists_the_mistakes_of_the_configuration_and_the_policies_at_once(check):
    assert check(SHOP + "stat: x", "tables: {shp.a.b: {tags: [x]}}") == (
        3,
        "govern.yaml:2:1: unknown key 'stat'; did you mean 'state'?\n"
        "policies/p.yaml:1:10: no source in govern.yaml matches 'shp'; did you mean 'shop'?\n"
        "policies/p.yaml:1:27: unknown tag 'x'; declare it under 'tags'\n"
        "3 mistakes\n",
    )


def test_check_passes_with_warnings(check):
    code, output = check(SHOP, "groups: {staff: []}\nusers: {ana: {groups: [staf]}}")
    assert code == 0
    assert output.startswith("warning: policies/p.yaml:2:24: ")


def test_check_writes_json(check):
    code, output = check(SHOP, "mask: {}", "--format", "json")
    place = {"file": "policies/p.yaml", "line": 1, "column": 1}
    mistake = {**place, "message": "unknown key 'mask'", "suggestion": "did you mean 'masks'?"}
    report = {"valid": False, "version": None, "mistakes": [mistake], "warnings": [], "unread_sources": {}}
    assert (code, json.loads(output)) == (3, report)


def test_check_warns_of_what_does_not_fit_the_source(check, tmp_path):
    with duckdb.connect(tmp_path / "shop.duckdb") as database:
        database.execute("CREATE TABLE t (age INT)")
    policy = "tags: {pii: x}\ntables: {shop.main.t: {columns: {age: [pii], agee: [pii]}}}\nmasks: {pii: {mask: email}}"
    code, output = check("sources: {shop: {type: duckdb, path: shop.duckdb}}", policy)
    assert code == 0
    assert "shop.main.t has no column 'agee', so the table is refused; did you mean 'age'?" in output
    assert "mask 'email' does not fit shop.main.t.age (INTEGER), so it acts as nullify" in output
