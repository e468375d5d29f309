"""Reads YAML and JSON as kubectl does, with limits, and errors that name the line."""
