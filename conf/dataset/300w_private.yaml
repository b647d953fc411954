name: 300w_private
root: null
