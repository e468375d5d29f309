"""The embedded cluster's kubelet. It ignores images, and runs commands as host processes.

    __main__    registers the node, and gives each pod a worker
    pod         one pod's life, from its network to its final delete
    container   one container's runs, hooks, probes and restarts
    shim        the process between the node and a command
    network     the bridge that pods share, with `discovery` and `server` on top

`admission`, `downward`, `environment`, `services` and `status` only decide, and do no I/O.
"""
