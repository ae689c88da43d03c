"""Talking to a batch scheduler. dask-jobqueue writes the job scripts and knows the commands."""

import importlib
import shlex
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spkv.parallel.settings import ClusterSettings

# For each scheduler: dask-jobqueue's class, and the command that says why a job is waiting.
SCHEDULERS = {
    "slurm": ("SLURMJob", ["squeue", "--noheader", "--format=job %i in %P is %T: %r", "--jobs"]),
    "sge": ("SGEJob", ["qstat", "-j"]),
    "pbs": ("PBSJob", ["qstat", "-s"]),
    "lsf": ("LSFJob", ["bjobs", "-p"]),
    "htcondor": ("HTCondorJob", ["condor_q", "-analyze"]),
}
COMMAND_SECONDS = 300
# A job touches NAME plus this when its script ends, which tells a failed start from a long queue.
ENDED = ".ended"


class Batch:
    """Jobs that each run one worker for `address`. They are submitted from `folder`, and log to it."""

    def __init__(self, settings: ClusterSettings, address: str, folder: Path) -> None:
        self._settings, self._address, self._folder = settings, address, folder
        class_name, self._status_command = SCHEDULERS[settings.scheduler]
        on_interrupt = signal.getsignal(signal.SIGINT)
        module = importlib.import_module(f"dask_jobqueue.{settings.scheduler}")
        if signal.getsignal(signal.SIGINT) is not on_interrupt:  # the import makes Ctrl-C exit with 0
            signal.signal(signal.SIGINT, on_interrupt)
        self._job_class = getattr(module, class_name)
        try:
            self._example = self._job("example")
        except (ValueError, KeyError) as error:
            raise settings.error(str(error)) from error

    def script(self, name: str) -> str:
        return self._job(name).job_script()

    def submit(self, name: str) -> str:
        """The new job's id. dask-jobqueue's own submission would only log a refusal, or discard it."""
        command = shlex.split(self._example.submit_command)
        result = _run(command, self.script(name), self._folder)
        if result.returncode:
            raise self._settings.error(f"{command[0]} refused the job:\n{_words(result)}")
        try:
            return self._example._job_id_from_submit_output(result.stdout)
        except ValueError as error:
            raise self._settings.error(f"{command[0]} gave no job id:\n{_words(result)}") from error

    def cancel(self, ids: Sequence[str]) -> None:
        if ids:  # it fails for a job that has ended already
            _run([*shlex.split(self._example.cancel_command), *ids])

    def status(self, job_id: str) -> str | None:
        """The scheduler's own words, or None if it is plain from them that the job has gone."""
        words = _words(_run([*self._status_command, job_id]))
        return words if words and "Invalid job id" not in words else None

    def _job(self, name: str) -> Any:
        settings, options = self._settings, dict(self._settings.job_options)
        prologue = [
            f"ended={shlex.quote(str(self._folder / (name + ENDED)))}",
            "trap 'touch \"$ended\"' EXIT",
            f"cd {shlex.quote(str(Path.cwd()))} || exit",
            *options.pop("job_script_prologue", []),
        ]
        return self._job_class(
            self._address,
            name,
            job_name=name,
            cores=settings.cores,
            processes=1,
            memory=settings.memory,
            interface=settings.interface,
            python=f"{shlex.quote(sys.executable)} -P",
            worker_command="spkv.parallel.worker",
            worker_extra_args=["--folder", shlex.quote(str(self._folder))],
            job_script_prologue=prologue,
            log_directory=".",  # directives cannot quote a path
            **options,
        )


def _run(command: list[str], script: str = "", cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            input=script,
            capture_output=True,
            text=True,
            errors="replace",
            cwd=cwd,
            timeout=COMMAND_SECONDS,
            start_new_session=True,  # out of Ctrl-C's reach, so that no job goes unrecorded
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 1, "", str(error))


def _words(result: subprocess.CompletedProcess[str]) -> str:
    return (result.stdout + result.stderr).strip()
