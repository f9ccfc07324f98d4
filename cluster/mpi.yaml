# mpiexec -n 6 knnsweep run ... --cluster cluster/mpi.yaml
# Rank 0 is the scheduler, rank 1 the client, and each other rank a worker.
kind: mpi
cores: 4 # threads per worker
memory: 8GB # per worker
# interface: ib0
