"""`batchyard watch`: turns changes in Kubernetes into mail, and fires timers."""
