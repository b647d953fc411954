# `facebench reproduce` sweeps over the jobs that it has planned.
defaults:
  - launch
  - job: ???
  - override hydra/job_logging: stdout
