defaults:
  - _self_
  - method: mcnet
  - dataset: 300w
  - budget: cpu
  - launch
  - override hydra/job_logging: stdout

boxes: null # The dataset's default, or detector, ground_truth, provided.
scheme: null # The scheme to learn, where the dataset has several. By default its first.
seed: 0
validation: 0.05 # The share of the training photographs that is held out.
precision: auto # bfloat16 where the hardware computes in it, else float32.
device: auto
threads: null
checkpoint_seconds: 30
runs: runs
plugins: []
tests: [] # Such as [{dataset: {name: cofw68}, displacement: 0.1}]. By default the dataset's own.
