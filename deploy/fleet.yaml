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
        safe: Always # a drain fits in the grace period, so the cluster may scale down
      template:
        spec:
          # Longer than --drain-seconds, so that the players are told in time.
          terminationGracePeriodSeconds: 75
          containers:
            - name: arena
              image: arena-server:latest # push deploy/Dockerfile's image, and name it here
              # Each server makes a key, and publishes it as the annotation
              # agones.dev/sdk-public-key for the backend that signs tokens.
              args:
                - --max-clients=64
                - --exit-when-empty=60 # gives an allocated server's place back
                - --drain-seconds=60
                - --log-format=json
                - --http=0.0.0.0:9180
              resources:
                requests: {cpu: 250m, memory: 64Mi}
                limits: {memory: 256Mi}
