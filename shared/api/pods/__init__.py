"""Plain Pods, pod groups and the serving kinds, which are queued by a scheduling gate."""
