# Runs have folders of their own, named by their identity. Hydra's only hold a launcher's files.
hydra:
  output_subdir: null
  run:
    dir: ${runs}
  sweep:
    dir: ${runs}/sweeps/${now:%Y-%m-%d_%H-%M-%S_%f}
    subdir: ""
  job:
    name: facebench
    chdir: false
  help:
    app_name: facebench run
