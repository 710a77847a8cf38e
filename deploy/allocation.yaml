# Takes a server from the fleet and opens two matches on it: kubectl create -f deploy/allocation.yaml -o yaml
apiVersion: allocation.agones.dev/v1
kind: GameServerAllocation
spec:
  selectors:
    - matchLabels:
        agones.dev/fleet: arena
  metadata:
    annotations:
      # arena/key may hold their key, as 64 hexadecimal digits.
      arena/matches: red,blue
