"""`batchyard plan`: what admission would do if some manifests were applied."""
