# One sweep on a cluster of its own, for the dask-kubernetes operator. Set the image and the two
# addresses, put the AWS_* variables in the secret knnsweep-s3, then:
#
#   kubectl apply -f cluster/kubernetes/
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: knnsweep
spec:
  job:
    spec:
      restartPolicy: OnFailure # the same command resumes from the result store
      containers:
        - name: client
          image: &image registry.example.org/knnsweep:latest
          args:
            - knnsweep
            - run
            - s3://my-bucket/data.zarr
            - --k=1..25
            - --p=1,2
            - --scheduler=$(DASK_SCHEDULER_ADDRESS)
            - -o
            - s3://my-bucket/result.zarr
          envFrom: &credentials
            - secretRef:
                name: knnsweep-s3
  cluster:
    spec:
      worker:
        replicas: 4
        spec:
          containers:
            - name: worker
              image: *image
              # dask takes its threads and memory from the limits, and its scheduler from the
              # DASK_SCHEDULER_ADDRESS that the operator sets.
              args: [dask, worker, --name=$(DASK_WORKER_NAME)]
              envFrom: *credentials
              resources:
                limits: { cpu: "4", memory: 8Gi }
      scheduler:
        spec:
          containers:
            - name: scheduler
              image: *image
              args: [dask, scheduler]
              ports:
                - { name: tcp-comm, containerPort: 8786, protocol: TCP }
                - { name: http-dashboard, containerPort: 8787, protocol: TCP }
              readinessProbe:
                httpGet: { port: http-dashboard, path: /health }
        service:
          type: ClusterIP
          selector:
            dask.org/cluster-name: knnsweep
            dask.org/component: scheduler
          ports:
            - { name: tcp-comm, protocol: TCP, port: 8786, targetPort: tcp-comm }
            - { name: http-dashboard, protocol: TCP, port: 8787, targetPort: http-dashboard }
