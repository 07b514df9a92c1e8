import pytest

from plainbrain.core.scrub import Scrubbed, scrub


@pytest.mark.parametrize(
    "text",
    [
        "Run ssh -i <private key> ubuntu@bastion.\n\nThen restart the quorum.",
        "Connect to <PRIVATE IP> or <private subnet id>, then go on",
        "Never render <Private> routes without the auth provider",
        '<Route element={<Private role="admin" />} /> comes first',
        "<Private>\n  <Dashboard />\n</Private>\nis the pattern",
        "Use <Private>{children}</Private>, or <Private>...</Private>",
        "return <Private>Members only</Private>;",
        "Give <private key>, and wrap asides in `<private>` or `<private>...</private>`.",
        "wrap it in `<private>` and `</private>`",
        "Run `grep <private> notes` and go on",
    ],
)
def test_a_placeholder_or_a_component_is_no_span(text):
    assert scrub(text) == Scrubbed(text=text)


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("a <PRIVATE>b</PRIVATE> c", "a  c"),
        ("a <PRIVATE>b c", "a "),
        ('a <private reason="x">b</private> c', "a  c"),
        ('a <private reason="x">b c', "a "),
        ("Connect with `ssh <private>bison.corp</private>` first", "Connect with `ssh ` first"),
        ("a ` b <private>c</private> run `ls`", "a ` b  run `ls`"),
        ("a ` b <private>c `ls` d</private> e", "a ` b  e"),
        ("`<private>` hides `<private>b</private>`", "`<private>` hides ``"),
        ("a <private >b c", "a "),
        ("a <Private>my diagnosis</Private> c", "a  c"),
        ("a <Private>my diagnosis</private> c", "a  c"),
        ("a <private note>b</private> c", "a  c"),
        ("a <private note>it`s b</private> run `ls`", "a  run `ls`"),
        ("a <private key> b <private>c</private> d", "a <private key> b  d"),
        ("a <private>ssh -i <private key> b</private> c", "a  c"),
        ("a <private>b <private note>c</private> d</private> e", "a  e"),
        ("a <private>b <Private><C /></Private> d</private> e", "a  e"),
        ("<private>a`b</private> c <private>d`e</private>", " c "),
    ],
)
def test_what_a_person_marked_stays_out(text, clean):
    assert scrub(text) == Scrubbed(text=clean, removed=("private",))


def test_a_rule_about_a_component_is_saved_whole(brain, repo):
    brain.remember("Never mount <Private> pages outside the session provider", kind="rule", scope="repo")
    assert "<Private> pages outside the session provider" in (repo / "CLAUDE.md").read_text().replace("`", "")


def test_text_after_a_placeholder_is_found(brain, brain_dir):
    brain_dir.mkdir(exist_ok=True)
    (brain_dir / "jump.md").write_text("# Jump host\n\nPass -i <private key>.\n\nDrain the kafka brokers in turn.\n")
    assert "kafka brokers" in brain.recall("drain kafka brokers")[0].body
