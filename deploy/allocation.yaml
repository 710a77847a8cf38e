# Opens a match on a server that has room for it: kubectl create -f deploy/allocation.yaml -o yaml
apiVersion: allocation.agones.dev/v1
kind: GameServerAllocation
spec:
  # Servers that are in use come first. For two matches at once, rule out "1" as well.
  selectors:
    - gameServerState: Allocated
      matchLabels:
        agones.dev/fleet: arena
      matchExpressions:
        - { key: agones.dev/sdk-free-matches, operator: NotIn, values: ["0"] }
    - gameServerState: Ready
      matchLabels:
        agones.dev/fleet: arena
      matchExpressions:
        - { key: agones.dev/sdk-free-matches, operator: NotIn, values: ["0"] }
  metadata:
    labels:
      # Keeps other allocations away until the server has opened this match and counted again.
      agones.dev/sdk-free-matches: "0"
    annotations:
      # Names with commas between them. Give each match a new one.
      arena/matches: red
      # 64 hexadecimal digits, or empty for none. Left out, the last allocation's key would stay.
      arena/key: ""
