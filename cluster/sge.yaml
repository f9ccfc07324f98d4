# knnsweep run ... --cluster cluster/sge.yaml
# Each job is one worker. Other keys of dask_jobqueue.SGECluster work too.
kind: sge
cores: 8
memory: 16GB
walltime: "02:00:00"
max_jobs: 20
# Grid Engine reserves cores and memory only through these two, whose names each site chooses.
job_extra_directives: ["-pe smp 8"]
resource_spec: m_mem_free=2G # per core
