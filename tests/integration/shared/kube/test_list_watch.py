"""List-watch against the real API server."""

import socket
from itertools import islice

import pytest

from shared.api.resources import CONFIG_MAP
from shared.api.volcano.job import JOB
from shared.errors import Unreachable
from shared.kube import client
from shared.kube.client import Kube
from shared.kube.listwatch import Changes, ListEnded, ListPage, ListStarted, list_and_watch
from tests.support.jobs import job


def add(ns, name):
    return ns.create(CONFIG_MAP, {"metadata": {"name": name, "labels": {"test": ns.name}}})


def follow(ns):
    return list_and_watch(ns.kube, CONFIG_MAP, labels=f"test={ns.name}")


def test_a_list_comes_in_pages_and_the_watch_goes_on_from_it(ns, monkeypatch):
    monkeypatch.setattr(client, "_PAGE_SIZE", 2)
    for name in "abc":
        add(ns, name)
    updates = follow(ns)

    assert next(updates) == ListStarted()
    pages = [next(updates)]
    late = add(ns, "late")
    while isinstance(update := next(updates), ListPage):
        pages.append(update)

    listed = [[obj["metadata"]["name"] for obj in page.objects] for page in pages]
    assert list(filter(None, listed)) == [["a", "b"], ["c"]]
    assert isinstance(update, ListEnded)
    assert next(u for u in updates if u.events).events == [{"type": "ADDED", "object": late}]


def test_a_bookmark_moves_the_version_of_a_quiet_stream(ns, monkeypatch):
    watch = ns.kube.watch
    # The server sends one shortly before it ends a watch.
    monkeypatch.setattr(ns.kube, "watch", lambda *given, **named: watch(*given, **named, seconds=3))
    *_, listed = islice(updates := follow(ns), 3)
    ns.create(CONFIG_MAP, {"metadata": {"name": "unwatched"}})

    moved = next(update for update in updates if update.version != listed.version)

    assert moved == Changes([], moved.version)


def test_a_version_that_is_too_old_leads_to_a_new_list(ns):
    ns.create(JOB, job(name="a"))

    # The CRD is younger than the cluster, so its history does not reach back this far.
    started, page = islice(list_and_watch(ns.kube, JOB, "1"), 2)

    assert started == ListStarted()
    assert [obj["metadata"]["name"] for obj in page.objects] == ["a"]


def test_a_connection_that_goes_silent_is_given_up(plane, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        kubeconfig = tmp_path / "kubeconfig"
        theirs, ours = f"https://127.0.0.1:{plane.api_port}", mute.getsockname()[1]
        kubeconfig.write_text(
            plane.kubeconfig.read_text().replace(theirs, f"http://127.0.0.1:{ours}")
        )
        transport = Kube.connect(str(kubeconfig)).transport

        with pytest.raises(Unreachable, match="timed out"):
            next(transport.stream("/", {}, read_timeout=0.1))
