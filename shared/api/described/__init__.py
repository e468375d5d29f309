"""Kinds of job that another controller runs, each known by a description of its fields."""
