name: cofw
root: null
