"""The tests run with scipy installed, so they would not notice if code that must do without it imported it."""

import re

from tests.harness import ROOT

PACKAGES = ("schemas/negobus_schemas", "negobus", "agents/negobus_agents", "services/negobus_services")
IMPORT = re.compile(r"^\s*(?:from|import) (scipy|pulp)\b", re.MULTILINE)


def test_only_training_imports_scipy_and_nothing_imports_pulp():
    found = {
        (file.relative_to(ROOT).as_posix(), library)
        for package in PACKAGES
        for file in (ROOT / package).rglob("*.py")
        for library in IMPORT.findall(file.read_text(encoding="utf-8"))
    }
    assert found == {("services/negobus_services/predictor/training/calibration.py", "scipy")}
