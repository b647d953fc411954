# MADCL with the tuned recipe: dense features, an unsquared loss, richer augmentation.
version: 2
crop:
  size: {smoke: 64, demo: 96, cpu: 160, full: 256}
  margin: 1.45
steps: {smoke: 6, demo: 400, cpu: 7000, full: 12000}
batch_size: {smoke: 8, demo: 16, cpu: 32, full: 64}
solver: {kind: muon, rate: 0.004}
augment: {displace: 0.35}
agents: ["68", "84"]
encoder: dense
width: {smoke: 32, cpu: 32, full: 64}
hidden: {smoke: 256, cpu: 256, full: 512}
own_move: true
squared: false
lstm: true
action_net: true
# For each iteration: the most moves, and their length as a share of the box's side.
moves: [[6, 0.1], [1, 0.05], [1, 0.05], [1, 0.05]]
eta: 3.0
gamma: 0.9
action_steps: {smoke: 3, demo: 100, cpu: 300, full: 1500}
action_starts: 4
action_solver: {rate: 0.001, decay: 0.01}
tune: 0.8
