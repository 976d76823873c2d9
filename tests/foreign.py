"""The agents in other languages, and what they need."""

import os
import shutil

import pytest

from tests.harness import ROOT

JAVASCRIPT = f"exec:node '{ROOT}/agents/javascript/agent.js'"
JAVA = f"exec:java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -jar '{ROOT}/agents/java/agent.jar'"


def needs(present, what):
    """Skips a test for want of a tool, except in CI, which must have them all."""
    return pytest.mark.skipif(not present and not os.environ.get("NEGOBUS_TEST_ALL"), reason=f"needs {what}")


needs_node = needs(
    shutil.which("node") and (ROOT / "agents/javascript/node_modules").is_dir(),
    "Node.js, and `make foreign`",
)
needs_java = needs(
    shutil.which("java") and (ROOT / "agents/java/agent.jar").is_file(),
    "a JDK, libmqtt-client-java, libgoogle-gson-java, and `make foreign`",
)
