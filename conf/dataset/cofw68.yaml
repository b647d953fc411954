name: cofw68
root: null
cofw_root: null
