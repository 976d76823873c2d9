from negobus_services.monitor.summary import Faults, RunSummary

Tally = RunSummary
__all__ = ["Faults", "Tally"]
