"""`batchyard up` opens an embedded cluster's folder as a release left it."""

import pytest

from shared.api.resources import POD, VOLUME_CLAIM
from tests.released import records, state_folder


@pytest.mark.parametrize("release", records.RELEASES)
def test_its_jobs_logs_keys_and_volumes_are_kept(release, tmp_path):
    home = tmp_path / "home"
    files, objects = state_folder.restore(records.read(release, "state-folder"), home)
    old_pod = objects["/registry/pods/default/writer-main-0"]

    with state_folder.up(home, tmp_path) as cluster:
        assert cluster.cli("logs", "writer").out == "[writer-main-0] logged\n"
        for name in (name for name in files if name.startswith("keys/")):
            assert (home / name).read_text() == files[name]

        if "does not allow user namespaces" in cluster.directions:
            pytest.skip("this machine allows no user namespaces, so no pod can read the volume")
        [claim] = cluster.kube.list(VOLUME_CLAIM)
        volume = {"volumeClaimName": claim["metadata"]["name"]}
        reader = state_folder.job_with_volume("reader", "grep -x kept /data/result", **volume)
        submitted = cluster.cli("submit", "-", "--wait", stdin=[reader])
        assert submitted.code == 0, submitted.out + submitted.err

        pod = cluster.kube.get(POD, "default", "writer-main-0")
        assert pod["metadata"]["uid"] == old_pod["metadata"]["uid"]
        assert pod["status"]["containerStatuses"] == old_pod["status"]["containerStatuses"]
