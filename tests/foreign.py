"""The agents in other languages, and what they need."""

import shutil

from tests.harness import ROOT, needs

JAVASCRIPT = f"exec:node '{ROOT}/agents/javascript/agent.js'"
JAVA = f"exec:java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -jar '{ROOT}/agents/java/agent.jar'"


needs_node = needs(
    shutil.which("node") and (ROOT / "agents/javascript/node_modules").is_dir(),
    "Node.js, and `make foreign`",
)
needs_sandbox = needs(shutil.which("bwrap"), "bubblewrap")
needs_jq = needs(shutil.which("jq"), "jq")
needs_cc = needs(shutil.which("cc") and shutil.which("make"), "a C compiler and make")
needs_java = needs(
    shutil.which("java") and (ROOT / "agents/java/agent.jar").is_file(),
    "a JDK, libmqtt-client-java, libgoogle-gson-java, and `make foreign`",
)
