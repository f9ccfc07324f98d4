"""No Kubernetes runs here, so the manifest is checked by schema and its commands run locally."""

import re
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml

import knnsweep as ks
from tests.clusters.processes import EXAMPLES, free_port, succeeds, until
from tests.clusters.sweeps import assert_undisturbed, write_data

pytestmark = pytest.mark.slow

CRDS = "operator/deployment/helm/dask-kubernetes-operator/crds"


def manifest(name):
    return yaml.safe_load((EXAMPLES / "kubernetes" / name).read_text())


def strict(schema):
    """Kubernetes drops unknown fields without a word; refusing them catches typos."""
    if "properties" in schema:
        schema.setdefault("additionalProperties", False)
    for child in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
        strict(child)
    return schema


def test_job_fits_the_schema_of_the_operator_and_a_typo_does_not(require):
    require(operator := find_spec("dask_kubernetes"), "dask-kubernetes is not installed")
    from jsonschema import Draft7Validator

    file = Path(operator.origin).parent / CRDS / "daskjob.yaml"
    definition = yaml.load(file.read_text(), yaml.CSafeLoader)["spec"]
    (version,) = definition["versions"]
    validator = Draft7Validator(strict(version["schema"]["openAPIV3Schema"]["properties"]["spec"]))
    job = manifest("job.yaml")
    assert job["apiVersion"] == f"{definition['group']}/{version['name']}"
    assert job["kind"] == definition["names"]["kind"]
    validator.validate(job["spec"])
    job["spec"]["cluster"]["spec"]["worker"]["spec"]["containers"][0]["resource"] = {}
    assert not validator.is_valid(job["spec"])


def test_service_and_network_policy_select_the_pods_of_the_job():
    job = manifest("job.yaml")
    label = {"dask.org/cluster-name": job["metadata"]["name"]}
    service = job["spec"]["cluster"]["spec"]["scheduler"]["service"]
    assert service["selector"] == label | {"dask.org/component": "scheduler"}
    assert manifest("network-policy.yaml")["spec"]["podSelector"]["matchLabels"] == label


def test_commands_of_the_job_sweep_from_s3_to_s3_and_leak_no_secret(s3, processes):
    job, port = manifest("job.yaml")["spec"], free_port()
    env = {"DASK_SCHEDULER_ADDRESS": f"tcp://127.0.0.1:{port}", "DASK_WORKER_NAME": "worker-0"}

    def start(pod, *flags):
        (container,) = pod["spec"]["containers"]
        words = [re.sub(r"\$\((\w+)\)", lambda name: env[name[1]], w) for w in container["args"]]
        return processes.start(*words, *flags, env=env)

    write_data(f"{s3.url}/data.zarr")
    loopback = ("--host=127.0.0.1", "--dashboard-address=127.0.0.1:0")
    start(job["cluster"]["spec"]["scheduler"], *loopback, f"--port={port}")
    start(job["cluster"]["spec"]["worker"], *loopback)
    until(lambda: "Registered to" in processes.started[-1].output())
    assert "Unclosed" not in succeeds(start(job["job"]))

    result = ks.open_results(f"{s3.url}/result.zarr")
    assert_undisturbed(result, {"k": range(1, 26), "p": [1, 2]})
    ks.report(result, "report.html")
    written = [*s3.files.cat(s3.files.find(s3.url)).values(), Path("report.html").read_bytes()]
    logs = [process.output().encode() for process in processes.started]
    assert not any(s3.secret.encode() in text for text in written + logs)
