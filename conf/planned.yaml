# `facebench reproduce` sweeps over the jobs that it has planned.
defaults:
  - _self_
  - launch
  - job: ???
  - override hydra/job_logging: stdout

runs: runs
