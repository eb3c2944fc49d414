"""Running a case on a backend, and dealing with its failure. `validate`, `fuzz` and `model` all build on this.

A `Session` runs a case and returns a `Trial`, whose `Verdict` gives the status and the failure signature. An
`Investigator` shrinks a failing trial, confirms it in a fresh worker, and writes it as a finding unless it repeats one.
"""
