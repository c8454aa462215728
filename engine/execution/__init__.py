"""Carrying out a run's tasks: the scheduler, its workers, and the cluster."""
