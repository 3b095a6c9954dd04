# A Ray cluster for Gridfork, for the KubeRay operator. docs/cluster.md explains it.
# Replace `image` with the name under which you pushed deploy/Dockerfile's image.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: gridfork
spec:
  headGroupSpec:
    rayStartParams:
      num-cpus: "0" # The head plays the game and scores traces, and gets no branches.
      disable-usage-stats: "true"
    template:
      spec:
        automountServiceAccountToken: false
        containers:
          - name: ray-head
            image: &image gridfork:latest
            imagePullPolicy: IfNotPresent
            env: &token
              - {name: RAY_AUTH_MODE, value: token}
              - name: RAY_AUTH_TOKEN
                valueFrom:
                  secretKeyRef: {name: gridfork-ray, key: token}
            securityContext: &criu
              privileged: true
              runAsUser: 0
            resources:
              requests: {cpu: "4", memory: 16Gi}
              limits: {cpu: "4", memory: 16Gi}
            volumeMounts: &mounts
              - {name: home, mountPath: /var/lib/gridfork}
        volumes:
          - name: home # Use a persistent volume here to keep games when the pod goes.
            emptyDir: {sizeLimit: 20Gi}
  workerGroupSpecs:
    - groupName: branches
      replicas: 2
      minReplicas: 1
      maxReplicas: 100
      rayStartParams: {}
      template:
        spec:
          automountServiceAccountToken: false
          containers:
            - name: ray-worker
              image: *image
              imagePullPolicy: IfNotPresent
              env: *token
              securityContext: *criu
              resources: # Ray plays one branch for each CPU of the limit.
                requests: {cpu: "8", memory: 16Gi}
                limits: {cpu: "8", memory: 16Gi}
              volumeMounts: *mounts
          volumes:
            - name: home # Only a cache, of GRIDFORK_SNAPSHOT_GB.
              emptyDir: {sizeLimit: 20Gi}
---
# Whoever reaches a Ray port can run code in these privileged pods, so only they may reach each other.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gridfork
spec:
  podSelector: &cluster
    matchLabels: {ray.io/cluster: gridfork}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: *cluster
