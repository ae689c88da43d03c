"""SIDEKIT's side of [V U] enrolment, run in its own environment: JFA STATS COUNT OUTPUT.npy.

It prints the CPU and wall seconds of the estimation alone, and saves the speaker factors.
"""

import importlib
import sys
import sysconfig
import time
import types
from unittest.mock import MagicMock

import h5py
import numpy as np

# The top-level package imports torch, which this part does not use.
package = sys.modules["sidekit"] = types.ModuleType("sidekit")
package.__path__ = [sysconfig.get_path("purelib") + "/sidekit"]
vars(package).update(STAT_TYPE=np.float64, PARAM_TYPE=np.float32, PARALLEL_MODULE="multiprocessing")
for unused in ("bosaris", "mixture", "features_server", "frontend"):
    sys.modules[f"sidekit.{unused}"] = MagicMock(IdMap=type("IdMap", (), {}), Mixture=type("Mixture", (), {}))
package.StatServer = importlib.import_module("sidekit.statserver").StatServer

jfa, stats, count = h5py.File(sys.argv[1]), h5py.File(sys.argv[2]), int(sys.argv[3])
voices, channels = jfa["eigenvoices"][:], jfa["eigenchannels"][:]
server = package.StatServer()
server.modelset = server.segset = server.start = server.stop = np.arange(count)
server.stat0, server.stat1 = (stats[name][:count].astype(float) for name in ("counts", "first"))
zeros = np.zeros(len(voices))

cpu, wall = time.process_time(), time.perf_counter()
y = server.estimate_hidden(zeros, zeros + 1, voices, channels)[0]
print(time.process_time() - cpu, time.perf_counter() - wall)
np.save(sys.argv[4], y.stat1)
