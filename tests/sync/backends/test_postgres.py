import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from plainbrain.sync.contract import Query, RemoteError, Stale, Unreachable, open_remote
from sync import servers
from sync.stores import direction, empty_store, item, successor

pytestmark = pytest.mark.live


@pytest.fixture
def store(request, tmp_path, monkeypatch):
    with empty_store(getattr(request, "param", "postgres"), tmp_path, monkeypatch) as store:
        yield store


@pytest.fixture
def admin(store):
    with servers.administer(servers.postgres(), store.url.rpartition("/")[2]) as connection:
        yield connection


def new_role(admin, options=""):
    name = f"role_{secrets.token_hex(4)}"
    admin.execute(f"CREATE ROLE {name} LOGIN PASSWORD '{servers.PASSWORD}' {options}")
    return name


def as_role(store, role):
    return store.cleanup.enter_context(open_remote("team", store.url.replace("//postgres@", f"//{role}@")))


def column(connection, query):
    return [row[0] for row in connection.execute(query)]


def test_nothing_is_public_and_a_granted_role_sees_no_row(store, admin):
    store.open().write([item("a")])
    assert column(admin, "SELECT tablename FROM pg_tables WHERE schemaname IN ('public', 'extensions')") == []
    tables, anon = column(admin, "SELECT tablename FROM pg_tables WHERE schemaname = 'plainbrain'"), new_role(admin)
    assert column(admin, f"SELECT has_schema_privilege('{anon}', 'plainbrain', 'USAGE')") == [False]
    admin.execute(f"GRANT USAGE ON SCHEMA plainbrain TO {anon}; GRANT ALL ON ALL TABLES IN SCHEMA plainbrain TO {anon}")
    admin.execute(f"SET ROLE {anon}")
    assert [column(admin, f"SELECT count(*) FROM plainbrain.{table}") for table in tables] == [[0]] * 4
    with pytest.raises(RemoteError, match="belongs to another role"):
        as_role(store, anon).changes("")


def test_members_of_the_owning_role_share_the_remote(store, admin):
    team = new_role(admin)
    admin.execute(f"CREATE SCHEMA plainbrain AUTHORIZATION {team}; GRANT USAGE ON SCHEMA extensions TO {team}")
    ada, grace = (as_role(store, new_role(admin, f"IN ROLE {team}")) for _ in range(2))
    old = item("a", vector=direction(1))
    ada.write([old])
    grace.write([new := successor(old, "Edited.\n", vector=direction(1))], [old.id])
    assert [match.item for match in ada.search(Query("edited", direction(1)))] == [new]


def test_missing_privileges_are_named_with_their_cure(store, admin):
    role = new_role(admin)
    for cure in ("GRANT USAGE ON SCHEMA extensions TO", "CREATE SCHEMA plainbrain AUTHORIZATION"):
        with pytest.raises(RemoteError, match=cure):
            as_role(store, role).changes("")
        admin.execute(f"{cure} {role}")
    assert as_role(store, role).changes("").complete


@pytest.mark.parametrize("dropped", ["EXTENSION vector", "SCHEMA extensions CASCADE"])
def test_pgvector_is_enabled_where_it_is_not(store, admin, dropped):
    admin.execute(f"DROP {dropped}")
    store.open().write([item("a", vector=direction(1))])
    assert len(store.open().search(Query("", direction(1)))) == 1


def test_schemas_keep_two_brains_apart(store):
    store.open().write([item("a")])
    with open_remote("other", f"{store.url}?sslmode=disable&schema=user") as other:
        other.write([item("b")])
        assert other.changes("").ids == [item("b").id]
    for schema in ("public", 'a"b', ""):
        with pytest.raises(RemoteError, match="schema"):
            open_remote("other", f"{store.url}?schema={schema}")


@pytest.mark.parametrize("store", ["pgbouncer"], indirect=True)
def test_nothing_is_left_on_a_pooled_connection(store):
    remotes = [store.open(), store.open()]
    for n in range(16):  # psycopg would prepare a statement at its sixth use
        remotes[n % 2].write([item(f"note-{n}", vector=direction(n))])
        assert remotes[n % 2].search(Query("text", direction(n), "semantic"))[0].item.key == f"brain/note-{n}.md"
    with servers.administer(servers.pgbouncer(), store.url.rpartition("/")[2]) as next_client:
        lasting = column(next_client, "SELECT name FROM pg_settings WHERE source = 'session'")
        assert set(lasting) <= {"application_name"}  # which the pooler itself sets
        assert column(next_client, "SELECT name FROM pg_prepared_statements") == []
        assert (
            column(next_client, "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()") == []
        )


def test_of_simultaneous_edits_exactly_one_wins(store):
    base, remotes = item("a"), [store.open() for _ in range(6)]
    remotes[0].write([base])

    def edit(number):
        with suppress(Stale):
            remotes[number].write([new := successor(base, f"Edit {number}.\n")], [base.id])
            return new.id

    with ThreadPoolExecutor(6) as pool:
        assert list(filter(None, pool.map(edit, range(6)))) == remotes[0].changes("").ids


def test_the_words_of_removed_items_are_forgotten(store, admin):
    remote, old = store.open(), item("a", "Zeppelin hangar.\n")
    remote.write([old, item("b", "Hangar.\n")])
    remote.write([successor(old, None)], [old.id])
    assert admin.execute("SELECT * FROM plainbrain.brain_lexemes").fetchall() == [("hangar", 1)]
    admin.execute("TRUNCATE plainbrain.brain_items")
    assert admin.execute("SELECT * FROM plainbrain.brain_lexemes").fetchall() == []


def test_common_words_find_the_item_that_has_them_together(store, monkeypatch):
    monkeypatch.setattr("plainbrain.sync.backends.postgres.CANDIDATES", 20)
    remote, words = store.open(), ["cache", "queue", "worker", "other", "other"]
    remote.write([*(item(f"note-{n}", words[n % 5]) for n in range(150)), item("wanted", "The cache and the queue.")])
    matches = remote.search(Query("cache queue worker", limit=5))
    assert (matches[0].item.key, len(matches)) == ("brain/wanted.md", 5)


def test_searches_can_use_both_indexes(store, admin):
    admin.execute(f"ALTER DATABASE {admin.info.dbname} SET enable_seqscan = off")
    remote = store.open()
    remote.write([item("a", vector=direction(1))])
    remote.search(Query("text", direction(1)))
    remote._run([("SELECT pg_stat_force_next_flush()", ())])
    remote.changes("")
    used = column(admin, "SELECT indexrelname FROM pg_stat_user_indexes WHERE idx_scan > 0")
    assert {"brain_items_by_words", "brain_items_by_meaning"} <= set(used)


def test_a_wrong_password_is_final_and_not_shown(store, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", wrong := secrets.token_hex(8))
    with pytest.raises(RemoteError, match=r"'far'.*refused the login.*\$PGPASSWORD") as caught:
        store.open().changes("")
    assert wrong not in str(caught.value)
    assert not isinstance(caught.value, Unreachable)


def test_a_dropped_connection_is_opened_again(store, admin):
    remote = store.open()
    remote.write([item("a")])
    others = "datname = current_database() AND pid != pg_backend_pid()"
    admin.execute(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {others}")
    with pytest.raises(Unreachable):
        remote.changes("")
    assert remote.changes("").ids == [item("a").id]


def test_a_read_only_database_can_still_be_pulled(store, admin):
    store.open().write([item("a")])
    admin.execute(f"ALTER DATABASE {admin.info.dbname} SET default_transaction_read_only = on")
    assert store.open().changes("").ids == [item("a").id]
    with pytest.raises(RemoteError, match="full or read-only"):
        store.open().write([item("b")])


@pytest.mark.parametrize("store", ["pgbouncer"], indirect=True)
def test_many_writes_through_the_pooler_all_arrive(store):
    remotes = [store.open(), store.open()]
    items = [item(f"note-{n}", vector=direction(n % 16)) for n in range(300)]
    for n, written in enumerate(items):  # PgBouncer fails a pipelined transaction only now and then
        remotes[n % 2].write([written])
    assert len(remotes[0].fetch([written.id for written in items])) == 300
