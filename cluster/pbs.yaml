# knnsweep run ... --cluster cluster/pbs.yaml
# Each job is one worker. Other keys of dask_jobqueue.PBSCluster work too.
kind: pbs
cores: 8
memory: 16GB
walltime: "02:00:00"
max_jobs: 20
# queue: workq
# resource_spec: nodes=1:ppn=8,mem=16gb # Torque's spelling; the default is PBS Pro's
