"""Real processes and servers under real faults, judged from the API server's audit log."""
