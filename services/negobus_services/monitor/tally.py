from negobus_services.monitor.summary import RunSummary
from negobus_services.results.faults import Faults

Tally = RunSummary
__all__ = ["Faults", "Tally"]
