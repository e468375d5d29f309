"""The controller that lets a queue-labelled job of a described kind run only while admitted."""
