import re
from pathlib import Path

import dask_jobqueue
import pytest
import yaml

from knnsweep.clusters import files
from knnsweep.clusters.batch import job_options, setting_names
from knnsweep.clusters.queues import QUEUES, unfinished_jobs
from knnsweep.clusters.starting import connect
from knnsweep.errors import InputError, KnnsweepError
from tests.clusters.processes import EXAMPLES, cluster_file

WALLTIMES = {
    "slurm": "#SBATCH -t 02:00:00\n",
    "pbs": "#PBS -l walltime=02:00:00\n",
    "sge": "#$ -l h_rt=02:00:00\n",
    "lsf": "#BSUB -W 02:00\n",
}
LISTINGS = {
    "slurm": "12\n345\n",
    "pbs": "12.server\n345.server\n",
    "sge": "job-ID  prior  name\n-------\n     12 0.55500 knnsweep\n    345 0.00000 knnsweep\n",
    "lsf": "JOBID   USER  STAT\n12      me    RUN\n345     me    PEND\n",
}


def refusal(file, error=InputError):
    with pytest.raises(error) as raised, connect(cluster=file):
        pass
    return str(raised.value)


def only_program(monkeypatch, name, script):
    Path(name).write_text(f"#!/bin/sh\n{script}\n")
    Path(name).chmod(0o700)
    monkeypatch.setenv("PATH", str(Path.cwd()))


@pytest.mark.parametrize("kind", QUEUES)
def test_example_makes_a_job_whose_worker_retires_before_its_walltime(kind):
    settings = yaml.safe_load((EXAMPLES / f"{kind}.yaml").read_text())
    queue = QUEUES[settings.pop("kind")]
    assert set(settings) <= setting_names(queue)
    options = job_options(queue, settings)
    del options["scheduler_options"]
    job_class = getattr(dask_jobqueue, queue.cluster_class).job_cls
    script = job_class("tls://scheduler:8786", name="0", **options).job_script()
    assert WALLTIMES[kind] in script
    assert "--nthreads 8" in script
    lifetime, stagger = re.search(r"--lifetime (\d+)s --lifetime-stagger (\d+)s", script).groups()
    assert 6000 < int(lifetime) + int(stagger) < 7200 - 300


@pytest.mark.parametrize("kind", QUEUES)
def test_job_ids_are_read_from_a_listing(kind, monkeypatch):
    only_program(monkeypatch, QUEUES[kind].list_jobs[0], f"printf '{LISTINGS[kind]}'")
    assert unfinished_jobs(QUEUES[kind]) == {"12", "345"}


def test_batch_system_that_does_not_answer_is_not_taken_for_an_empty_queue(monkeypatch):
    only_program(monkeypatch, "squeue", "exit 1")
    assert unfinished_jobs(QUEUES["slurm"]) is None


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"waltime": "01:00:00"}, "Did you mean 'walltime'"),
        ({"security": False}, "unknown setting 'security'"),
        ({"walltime": 43200}, "in quotes"),  # what YAML makes of a bare 12:00:00
        ({"walltime": "00:00:30"}, "at least a minute"),
        ({"min_jobs": 3}, "at most max_jobs=2"),
        ({"max_jobs": 0}, "max_jobs=0"),
        ({"memory": 16}, "such as '4GB'"),
        ({"job_script_prologue": "module load python"}, "a list of strings"),
        ({"scheduler_options": "fast"}, "scheduler_options must"),
    ],
)
def test_bad_setting_is_refused(changes, message):
    assert message in refusal(cluster_file("slurm", **changes))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "kind: slurm"),
        ("kind: slrum", "Did you mean 'slurm'"),
        ("kind: slurm\ncores: 2", "memory, walltime, max_jobs"),
        ("kind: mpi\nwalltime: 2", "unknown setting 'walltime'"),
        ("kind: slurm\njob_script_prologue: [export KEY=hunter2", "line 2"),
    ],
)
def test_bad_file_is_refused_without_quoting_it(text, message):
    Path("cluster.yaml").write_text(text)
    said = refusal("cluster.yaml")
    assert message in said
    assert "hunter2" not in said


def test_missing_file_is_named():
    assert "absent.yaml" in refusal("absent.yaml")


def test_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(files, "find_spec", lambda module: None)
    assert ".[jobqueue]" in refusal(cluster_file("slurm"), KnnsweepError)


def test_unknown_interface_is_named():
    assert "absent0" in refusal(cluster_file("slurm", interface="absent0"), KnnsweepError)


def test_machine_without_the_batch_system_is_told_so_and_keeps_no_key(monkeypatch):
    monkeypatch.setenv("PATH", str(Path.cwd()))
    assert "sbatch" in refusal(cluster_file("slurm"), KnnsweepError)
    assert not list(Path().glob(".knnsweep-tls-*"))
