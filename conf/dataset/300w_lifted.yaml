name: 300w_lifted
root: null # That of 300w.
w300_root: null
lifter: null # A file from `facebench lift`, in place of the one that ships.
