"""`batchyard doctor`: checks an installation, changes nothing, and names each fix."""
