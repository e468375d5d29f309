"""Removes a CRD from a cluster that other tests share."""

from shared.api.resources import CRD
from tests.support.waiting import eventually


def delete_crd(kube, name):
    """Waits, or the kind would vanish in the middle of the next test."""
    if crd := kube.get(CRD, None, name):
        kube.delete(CRD, crd)
    eventually(lambda: not kube.get(CRD, None, name))
