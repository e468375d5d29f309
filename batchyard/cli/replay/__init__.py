"""`batchyard replay`: the real scheduler over a trace of jobs, with no cluster."""
