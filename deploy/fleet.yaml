apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: arena
spec:
  replicas: 2
  template:
    spec:
      ports:
        - name: default
          portPolicy: Dynamic
          containerPort: 7000
          protocol: UDP
      # The server pings every second while its workers tick.
      health:
        initialDelaySeconds: 5
        periodSeconds: 5
        failureThreshold: 3
      # The default would block node drains. On SIGTERM the server lets its matches finish, within
      # the ten minutes that Always allows.
      eviction:
        safe: Always
      template:
        spec:
          # Longer than --drain, plus 3 s for goodbyes and 5 s for reaching the sidecar.
          terminationGracePeriodSeconds: 320
          containers:
            - name: arena
              # Replace this with the name under which you pushed deploy/Dockerfile's image.
              image: arena-server:0.1.0
              args: ["--agones", "--workers=1", "--max-matches=50", "--players=2", "--drain=310", "--metrics=0.0.0.0:9100"]
              resources:
                requests: { cpu: 500m, memory: 128Mi }
                # No CPU limit: a throttled process misses its ticks.
                limits: { memory: 256Mi }
              securityContext:
                runAsNonRoot: true
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
