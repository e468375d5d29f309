"""`batchyard demo`: a few scenes on a throwaway cluster."""
