import pytest

from shared.api.described.children import STARTED_FOR_LABEL, is_pod_of

EARLY, LATE = "2026-01-01T00:00:00Z", "2026-01-01T00:00:09Z"
SUCCESSOR = {"metadata": {"uid": "new", "creationTimestamp": LATE}}


def owned_by(kind, name, uid):
    return {"ownerReferences": [{"controller": True, "kind": kind, "name": name, "uid": uid}]}


@pytest.mark.parametrize(
    ("metadata", "whose"),
    [
        (owned_by("PyTorchJob", "train", "old") | {"creationTimestamp": LATE}, ["old"]),
        (owned_by("TFJob", "train", "namesake"), []),
        ({"labels": {STARTED_FOR_LABEL: "old"}, "creationTimestamp": LATE}, ["old"]),
        (owned_by("Job", "train-workers-0", "child") | {"creationTimestamp": EARLY}, ["old"]),
        (owned_by("Job", "train-workers-0", "child") | {"creationTimestamp": LATE}, ["new"]),
    ],
)
def test_a_pod_belongs_to_one_of_the_jobs_that_had_its_name(metadata, whose):
    pod = {"metadata": metadata}

    assert [uid for uid in ("old", "new") if is_pod_of(pod, "train", uid, SUCCESSOR)] == whose
