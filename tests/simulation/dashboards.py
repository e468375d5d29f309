"""Ray's dashboards: the stand-in of the integration tests, with drivers on the virtual clock."""

import base64
import re

import orjson

from shared.api.ray.access import TOKEN_KEY
from shared.api.resources import SECRET
from shared.kube.errors import ApiError, RelayError
from tests.support.ray_stand_in import Head

_PATH = re.compile(r".*/services/(.*)-head-svc:8265/proxy(/.*)")


class _Driver:
    def __init__(self, clock, seconds):
        self._clock, self._end, self.stopped = clock, clock.now + seconds, False

    @property
    def runs(self):
        return not self.stopped and self._clock.now < self._end

    def stop(self):
        self.stopped |= self.runs

    def info(self):
        return {"status": "RUNNING" if self.runs else "STOPPED" if self.stopped else "SUCCEEDED"}


class Dashboards:
    def __init__(self, world):
        self._world = world
        self._heads = {}
        """By cluster and pod, the oldest first."""

    def start(self, pod):
        """False while the pod has to wait for its Secret."""
        labels = pod["metadata"]["labels"]
        if labels["ray.io/node-type"] == "head":
            cluster = labels["ray.io/cluster"]
            if not (secret := self._world.kube.get(SECRET, "default", cluster)):
                return False
            token = base64.b64decode(secret["data"][TOKEN_KEY]).decode()
            head = Head(token, start_driver=self._start_driver)
            self._heads[cluster, pod["metadata"]["uid"]] = head
        return True

    def stop(self, pod):
        metadata = pod["metadata"]
        self._heads.pop((metadata.get("labels", {}).get("ray.io/cluster"), metadata["uid"]), None)

    def running(self):
        drivers = (each for head in self._heads.values() for each in head.drivers.items())
        return [submission_id for submission_id, driver in drivers if driver.runs]

    def relay(self, method, path, body, headers):
        cluster, path = _PATH.fullmatch(path).groups()
        head = next((head for (name, _), head in self._heads.items() if name == cluster), None)
        if head is None:
            raise ApiError(503, "the Service has no endpoints")
        if headers.get("x-ray-authorization") != f"Bearer {head.token}":
            raise RelayError(403, "Forbidden")
        code, reply = head.answer(method, path, orjson.dumps(body))
        if code != 200:
            raise RelayError(code, reply)
        return orjson.dumps(reply)

    def _start_driver(self, request):
        world, submission_id = self._world, request["submission_id"]
        world.note(f"Ray runs {submission_id}")
        world.judge.see_submission(submission_id, world.clock.now, world.clock.turn_began)
        return _Driver(world.clock, float(request["entrypoint"].removeprefix("sleep ")))
