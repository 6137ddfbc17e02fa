# One agent on every node. Build deploy/Containerfile, push it, and name it under `image`. Then:
#   kubectl apply -f daemonset.yml
#   kubectl -n joulemark create secret generic joulemark --from-literal=token="$(openssl rand -hex 24)"
apiVersion: v1
kind: Namespace
metadata:
  name: joulemark
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: joulemark-agent
  namespace: joulemark
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: joulemark-agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: joulemark-agent
    spec:
      # Uncomment where NVIDIA's runtime is not the default one.
      # runtimeClassName: nvidia
      hostPID: true # the driver names processes by the host's ids
      hostNetwork: true # gives the node's name, and its port 9877
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
          effect: NoSchedule
      containers:
        - name: agent
          image: localhost/joulemark:latest
          imagePullPolicy: IfNotPresent
          args: [agent, --host, 0.0.0.0, --port, "9877"]
          env:
            - name: JOULEMARK_SYSFS
              value: /host/sys
            - name: JOULEMARK_HOME
              value: /var/lib/joulemark
            - name: JOULEMARK_AGENT_TOKEN
              valueFrom:
                secretKeyRef: {name: joulemark, key: token}
            # Every card, without reserving any.
            - name: NVIDIA_VISIBLE_DEVICES
              value: all
            - name: NVIDIA_DRIVER_CAPABILITIES
              value: utility
          ports:
            - {name: http, containerPort: 9877}
          readinessProbe:
            tcpSocket: {port: http}
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            privileged: true # for the host's cgroup paths, which name the pods, and its devices
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: sys, mountPath: /host/sys, readOnly: true}
            - {name: state, mountPath: /var/lib/joulemark}
      volumes:
        - name: sys
          hostPath: {path: /sys, type: Directory}
        - name: state
          hostPath: {path: /var/lib/joulemark, type: DirectoryOrCreate}
