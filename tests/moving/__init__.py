"""Commands that replace and delete CRDs, on a control plane of their own."""
