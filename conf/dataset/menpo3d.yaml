name: menpo3d
root: null
w300_root: null
