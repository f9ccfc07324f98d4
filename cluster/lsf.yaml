# knnsweep run ... --cluster cluster/lsf.yaml
# Each job is one worker. Other keys of dask_jobqueue.LSFCluster work too.
kind: lsf
cores: 8
memory: 16GB
walltime: "02:00:00"
max_jobs: 20
# queue: normal
# project: my-project
