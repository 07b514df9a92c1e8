"""Every host's folder holds what `hosts.contract` asks of it."""

import inspect
from importlib import import_module, resources

import pytest

from plainbrain.core.events import Event, Reply
from plainbrain.hosts import HOSTS, TARGETS, contract, for_host, for_target


def assert_fulfils(module, protocol):
    for name, kind in inspect.get_annotations(protocol, eval_str=True).items():
        assert isinstance(getattr(module, name), kind), name
    for name, method in vars(protocol).items():
        if inspect.isfunction(method) and not name.startswith("_"):
            wanted = inspect.signature(method)
            without_self = list(wanted.parameters.values())[1:]
            assert inspect.signature(getattr(module, name)) == wanted.replace(parameters=without_self), name


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_can_be_installed(name):
    assert_fulfils(for_target(name), contract.Target)


@pytest.mark.parametrize("name", HOSTS)
def test_a_host_has_both_modules(name):
    hooks = import_module(f"plainbrain.hosts.{name}.hooks")
    assert_fulfils(for_host(name), contract.Host)
    assert_fulfils(hooks, contract.Hooks)
    assert hooks.parse({}) == []
    assert hooks.render(Event(kind="prompt", host=name, session="s", cwd="."), Reply()) == ""


def test_every_folder_with_hooks_is_listed():
    folders = resources.files("plainbrain.hosts").iterdir()
    assert {folder.name for folder in folders if (folder / "hooks.py").is_file()} == set(HOSTS)
