"""The admission policies of namespaces in which nothing may run outside quota.

They rest on one chain of trust. A job is born suspended in a queue, or is made by the operator of
such a job. A pod is born gated in a queue, or is made by a job's operator from a template that
admission has marked. Nobody else may change a link of that chain afterwards.
"""
