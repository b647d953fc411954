name: 300w
root: null
