"""`batchyard nodes`: the racks and nodes, with what is used and by whom."""
