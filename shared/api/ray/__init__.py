"""KubeRay's kinds: `ray.io/v1`."""
