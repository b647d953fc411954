# MDM (Trigeorgis et al., CVPR 2016): one MADCL agent on patches, with no LSTM and no ActionNet.
version: 1
authors_samples: 2000000 # 50,000 steps of 40, in its code.
defaults: [madcl_paper]
steps: {smoke: 3, cpu: 3000, full: 15000}
augment: {displace: 0.0}
agents: [] # One, in the scheme of the dataset.
lstm: false
action_net: false
