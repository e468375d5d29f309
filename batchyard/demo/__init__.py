"""`batchyard demo`: a few scenarios on a throwaway cluster."""
