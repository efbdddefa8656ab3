"""Prints the seconds that one step takes in a dbos workflow on SQLite, with default settings."""

import sys
import time

from dbos import DBOS

DBOS(config={"name": "bench", "system_database_url": f"sqlite:///{sys.argv[1]}", "log_level": "ERROR"})


@DBOS.step()
def write(number: int) -> int:
    return number


@DBOS.workflow()
def workflow(steps: int) -> float:
    began = time.perf_counter()
    for number in range(steps):
        write(number)
    return (time.perf_counter() - began) / steps


DBOS.launch()
print(workflow(int(sys.argv[2])))
DBOS.destroy()
