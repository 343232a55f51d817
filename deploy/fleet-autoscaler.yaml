apiVersion: autoscaling.agones.dev/v1
kind: FleetAutoscaler
metadata:
  name: arena
spec:
  fleetName: arena
  policy:
    type: Buffer
    buffer:
      bufferSize: 2 # ready servers kept beside the allocated ones
      maxReplicas: 20
