apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: arena
spec:
  replicas: 2
  template:
    spec:
      ports:
        - name: game
          portPolicy: Dynamic
          containerPort: 24680
          protocol: UDP
      counters:
        players:
          count: 0
          capacity: 64
      health:
        initialDelaySeconds: 5
        periodSeconds: 5
        failureThreshold: 3
      eviction:
        safe: OnUpgrade
      template:
        spec:
          # Longer than --drain-seconds, so that the save and the recording are finished.
          terminationGracePeriodSeconds: 75
          containers:
            - name: arena
              image: arena-server:latest # push deploy/Dockerfile's image, and name it here
              args: ["--max-clients=64", "--drain-seconds=60", "--http=0.0.0.0:9180"]
              resources:
                requests: {cpu: 250m, memory: 64Mi}
                limits: {memory: 256Mi}
