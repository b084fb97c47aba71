"""Store a sample of today's formats, for later releases to open: python -m tests.stored.make NAME

Run it once for each new model format or database version. A released sample never changes.
"""

import shutil
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import plantwatch
from monitor.store import journal
from monitor.store.database import DATABASE, connect
from offline.simulate import Fault, acid, shifts
from tests.support.plants import lines
from tests.support.programs import Broker
from tests.support.service import Served, as_messages, publish

STORED_RECORDS = 120  # The service stops here, in the middle of an alarm.


def main(sample):
    plantwatch.train(acid(600, period=1), sample / "series", label="fault", method="logistic")
    plantwatch.train(shifts(400), sample / "rows", label="incident")
    faults = [Fault(30, 50, "acid", "step", 0.2), Fault(100, 150, "catalyst", "step", -0.1)]
    inputs = {"series": lines(1, 200, faults=faults), "rows": shifts(50, 1).drop(columns="incident")}
    for name, frame in inputs.items():
        scores = plantwatch.load(sample / name).score(frame)[["score", "alarm"]]
        frame.join(scores).to_csv(sample / f"{name}.csv", index=False)
        (sample / name / "1" / "report.html").unlink()  # Large, and only ever shown.
    with TemporaryDirectory() as folder, Broker(folder) as broker:
        with serving(sample, folder, broker) as service:
            publish(broker, as_messages(inputs["series"][:STORED_RECORDS]))
            service.wait_for_records(STORED_RECORDS)
        with closing(connect(service.state)) as store:
            journal.judge(store, 1, "confirmed", "acid valve", now=0)
            store.execute("VACUUM")
        shutil.copy(service.state / DATABASE, sample)


def serving(sample, folder, broker):
    return Served(folder, "--model", sample / "series", "--broker", broker.url, "--topic", "plant/{asset}")


if __name__ == "__main__":
    main(Path(__file__).parent / sys.argv[1])
