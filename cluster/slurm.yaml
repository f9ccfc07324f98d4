# knnsweep run ... --cluster cluster/slurm.yaml
# Each job is one worker. Other keys of dask_jobqueue.SLURMCluster work too.
kind: slurm
cores: 8
memory: 16GB
walltime: "02:00:00" # workers retire shortly before it and are replaced
min_jobs: 1
max_jobs: 20
# queue: compute
# account: my-project
# interface: ib0
# job_script_prologue: ["module load python"]
