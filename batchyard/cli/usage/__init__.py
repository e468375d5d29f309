"""`batchyard usage`: what queues, namespaces and flavors have used."""
