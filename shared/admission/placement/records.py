"""What entries and shapes keep about placement."""

from pydantic import BaseModel, ConfigDict

from shared.api.resources import Json


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Locality(_Record):
    """What a Workload asks for all its pod sets together."""

    required: str = ""
    preferred: str = ""
    optional: bool = False
    """Where no flavor has a Topology, it is admitted by quota, whatever it requires."""
    extends: str = ""
    """The job that it adds pods to. It has a class of its own, as the job's domain may be full."""


ANYWHERE = Locality()


class Placement(_Record):
    """One pod set on its nodes, with what it takes to replace one of them."""

    name: str
    template: Json
    request: Json | None = None
    flavors: list[str]
    hosts: list[str]
    counts: list[int]
    ended: int = 0
    """How many of its pods are not needed any more. Which they are is not known."""

    @property
    def ranks(self) -> list[str]:
        """The host of each pod."""
        return [host for host, n in zip(self.hosts, self.counts, strict=True) for _ in range(n)]


class Move(_Record):
    """A replacement of lost nodes that is decided and booked, but not yet seen on the Workload."""

    nodes: list[Placement]
    lost: list[str]
    message: str
