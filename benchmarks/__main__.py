"""Every benchmark in turn, as Markdown: python -m benchmarks DATA"""

import subprocess
import sys

ON_PUBLIC_DATA = ("detection", "tables", "sampler", "studies", "drift")
ON_SIMULATED_DATA = ("serving", "training", "reading", "serving.soak")

if len(sys.argv) != 2:
    sys.exit(__doc__)
for name in (*ON_PUBLIC_DATA, *ON_SIMULATED_DATA):
    print(f"\n## {name}\n", flush=True)
    data = sys.argv[1:] if name in ON_PUBLIC_DATA else []
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *data], check=True)
