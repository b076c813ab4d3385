import json
import tempfile
from pathlib import Path

from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from waypost.install import installer
from waypost.install.jsonc import Document
from waypost.install.setup import Scope

GAPS = st.sampled_from(["", "", " ", "\n", "\n  ", "\r\n\t", "\r", " // a, } \n", "//\r\n", "/* ] \n */", "\n\n"])
SCALARS = st.none() | st.booleans() | st.integers() | st.text('a"\\/*,}é😀\n', max_size=5)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text("ab"), inner, max_size=2), max_leaves=4
)
GROUPS = st.lists(st.just({"hooks": [{"command": "other"}]}) | VALUES, max_size=2)
ALLOWED = st.lists(st.sampled_from(["Read", "Bash(waypost next:*)"]), max_size=2)


def some(**keys):
    return st.fixed_dictionaries({}, optional=keys)


SETTINGS = some(a=VALUES, hooks=some(Stop=GROUPS, stop=GROUPS), permissions=some(allow=ALLOWED), version=st.just(1))


def spelt(draw, value):
    if isinstance(value, dict):
        items = [f"{json.dumps(key)}{draw(GAPS)}:{draw(GAPS)}{spelt(draw, item)}" for key, item in value.items()]
    elif isinstance(value, list):
        items = [spelt(draw, item) for item in value]
    else:
        return json.dumps(value, ensure_ascii=draw(st.booleans()))
    inside = ",".join(draw(GAPS) + item + draw(GAPS) for item in items) + "," * (bool(items) and draw(st.booleans()))
    return ("{%s}" if isinstance(value, dict) else "[%s]") % (inside + draw(GAPS))


@st.composite
def documents(draw):
    value = draw(SETTINGS)
    return value, draw(st.sampled_from(["", "\ufeff"])) + draw(GAPS) + spelt(draw, value) + draw(GAPS)


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], item) for key, item in part.items())
    return whole[: len(part)] == part if isinstance(part, list) else whole == part


@seed(1)
@settings(max_examples=80, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(documents(), st.lists(st.sampled_from([b"a", b"\n", b"\r\n", b"\r", b" ", b"\xe9", b"\xef\xbb\xbf"])))
def test_uninstall_gives_back_the_bytes(tmp_path, put, tree, document, prose):
    project, (value, text), hosts = Path(tempfile.mkdtemp(dir=tmp_path)).resolve(), document, ["claude", "cursor"]
    paths = [put(project / name, text) for name in (".claude/settings.json", ".cursor/hooks.json")]
    put(project / "AGENTS.md", b"".join(prose))
    before = tree(project)
    assert Document(text).get() == value

    assert not any(change.reason for change in installer.install(hosts, Scope(project, user=False), allow=True))
    for path in paths:
        after = Document(path.read_bytes().decode())
        assert holds(after.get(), value)
        assert "waypost hook" in str(after.get())
        assert after.extras == Document(text).extras
    assert {change.action for change in installer.install(hosts, Scope(project, user=False))} == {"unchanged"}

    installer.uninstall(hosts, Scope(project, user=False))
    assert tree(project) == before


def test_removing_an_item_does_not_pull_the_next_into_a_comment():
    document = Document('{"a": [ // note\n 1, 2]}')
    document.remove(("a", 0))
    assert document.get() == {"a": [2]}
