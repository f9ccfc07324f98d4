# Whoever reaches a dask scheduler or worker can run code on it, and the operator connects them
# without TLS. This admits only the sweep's own pods and the operator.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: knnsweep
spec:
  podSelector: &sweep
    matchLabels:
      dask.org/cluster-name: knnsweep
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: *sweep
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: dask-operator # where the operator is installed
