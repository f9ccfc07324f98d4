"""No Kubernetes runs here, so the manifest is checked by schema and its commands run locally."""

from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml

from tests.clusters.processes import EXAMPLES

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
