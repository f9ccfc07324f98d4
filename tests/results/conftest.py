from tests.clusters.conftest import own_folder, processes, s3  # noqa: F401
