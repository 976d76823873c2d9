"""Finds out which files decide an agent's play, so that a run can refuse to go on once one has changed.

In the agent's process, `recorder` writes `reports` of the files that it uses. In the run's process, `watching` turns
those into `readings`. Files whose use cannot be seen are found in the agent's code, by `scripts`, `named_files` and
`java_classes`. `ownership` tells the agent's files from those of its libraries.

A run stores the readings (`runs.known_files`, in the services), and `packing` copies the files for another machine.
"""

LOADED = "negobus.loaded"
"""The audit event for an agent that was loaded: its class, and digests by name of parts that are in no file."""
