"""Removes a CRD from a cluster that other tests share."""

from shared.api.resources import CRD
from tests.support.waiting import eventually


def delete_crd(kube, name):
    """Waits, or the kind would vanish in the middle of the next test."""
    kube.delete(CRD, kube.get(CRD, None, name))
    eventually(lambda: not kube.get(CRD, None, name))
